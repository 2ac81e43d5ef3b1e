#include <drm/amdgpu_drm.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "probe/driver.h"
#include "probe/report.h"
#include "probe/trials.h"

namespace probe {
namespace {

void SayBytes(const std::string& name, std::uint64_t bytes) { Say(name, bytes / kMiB); }

void SayRealSize(const Driver& raw) {
  SayBytes("real", raw.Query<drm_amdgpu_info_vram_gtt>(AMDGPU_INFO_VRAM_GTT).vram_size);
}

// Takes memory through the hook, and more past it. That stands for a neighbour's, so that the
// card's use differs from the slice's even on an idle card.
void TakeSomeMemory(const Slice& slice) {
  constexpr std::uint64_t kOwn = 64;
  constexpr std::uint64_t kOther = 128;
  const Driver raw(slice, Route::kRaw);
  SayRealSize(raw);
  if (!Driver(slice, Route::kLibc).AllocateInDrm(kOwn) || !raw.AllocateInDrm(kOther))
    throw Obstacle("a small buffer is refused");
  Say("own", kOwn);
  Say("other", kOther);
}

std::string DeviceFolder(const Slice& slice) {
  return "/sys/class/drm/renderD" + std::to_string(slice.render_minor) + "/device";
}

std::string ReadAndClose(int fd) {
  std::array<char, 4096> text{};
  const ssize_t size = read(fd, text.data(), text.size());
  close(fd);
  return {text.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

// A partition after a card's first has no such files.
void SayCounter(const std::string& name, const std::string& text) {
  if (!text.empty()) SayBytes(name, std::strtoull(text.c_str(), nullptr, 10));
}

std::string ReadBy(const std::string& way, const std::string& folder, const std::string& file) {
  const std::string path = folder + "/" + file;
  if (way == "fopen") return ReadText(path);
  if (way == "open") return ReadAndClose(open(path.c_str(), O_RDONLY));
  const int at = open(folder.c_str(), O_RDONLY | O_DIRECTORY);
  std::string text = ReadAndClose(openat(at, file.c_str(), O_RDONLY));
  close(at);
  return text;
}

}  // namespace

void AskDrm(const Sizes& /*sizes*/) {
  const Slice slice = ReadSlice();
  TakeSomeMemory(slice);
  const Driver driver(slice, Route::kLibc);
  const auto sizes = driver.Query<drm_amdgpu_info_vram_gtt>(AMDGPU_INFO_VRAM_GTT);
  SayBytes("size-VRAM_GTT", sizes.vram_size);
  SayBytes("size-VRAM_GTT.visible", sizes.vram_cpu_accessible_size);
  SayBytes("use-VRAM_USAGE", driver.Query<__u64>(AMDGPU_INFO_VRAM_USAGE));
  SayBytes("use-VIS_VRAM_USAGE", driver.Query<__u64>(AMDGPU_INFO_VIS_VRAM_USAGE));
  const auto memory = driver.Query<drm_amdgpu_memory_info>(AMDGPU_INFO_MEMORY);
  for (const auto& [name, heap] :
       {std::pair<std::string, drm_amdgpu_heap_info>{"MEMORY", memory.vram},
        {"MEMORY.visible", memory.cpu_accessible_vram}}) {
    SayBytes("size-" + name, heap.total_heap_size);
    SayBytes("size-" + name + ".usable", heap.usable_heap_size);
    SayBytes("use-" + name, heap.heap_usage);
  }
}

void AskSysfs(const Sizes& /*sizes*/) {
  const Slice slice = ReadSlice();
  TakeSomeMemory(slice);
  for (const std::string way : {"fopen", "open", "openat"}) {
    SayCounter("size-total." + way, ReadBy(way, DeviceFolder(slice), "mem_info_vram_total"));
    SayCounter("use-used." + way, ReadBy(way, DeviceFolder(slice), "mem_info_vram_used"));
    const std::string bank = ReadBy(way, slice.node + "/mem_banks/0", "properties");
    if (!bank.empty()) SayBytes("size-bank." + way, NumberAfter(bank, "size_in_bytes"));
  }
}

void AskSysfsWithoutLibc(const Sizes& /*sizes*/) {
  const Slice slice = ReadSlice();
  SayRealSize(Driver(slice, Route::kRaw));
  const std::string path = DeviceFolder(slice) + "/mem_info_vram_total";
  const long fd = syscall(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY);
  if (fd < 0) throw Obstacle("the device has no mem_info_vram_total");
  SayCounter("size-total", ReadAndClose(static_cast<int>(fd)));
}

}  // namespace probe
