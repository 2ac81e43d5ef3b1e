#include "hook/libamvgpu/driver/sysfs.h"

#include <fcntl.h>
#include <linux/memfd.h>

#include <algorithm>

#include "hook/libamvgpu/driver/charging.h"
#include "hook/libamvgpu/system/open_files.h"

namespace amvgpu::hook {
namespace {

bool TakeSuffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

int OpenText(const Text& text) {
  const long fd = Syscall(SYS_memfd_create, "amvgpu", MFD_CLOEXEC);
  if (fd < 0) return -1;
  Syscall(SYS_pwrite64, fd, text.c_str(), text.view().size(), 0);
  return static_cast<int>(fd);
}

// What HIP reads: a KFD node's memory bank.
int OpenMemoryBank(const char* path, std::string_view node) {
  std::uint64_t gpu_id = 0;
  if (!ReadNumberFile(Text(node, "/gpu_id"), gpu_id) || gpu_id == 0) return -1;
  Process* const process = Process::Get();
  const int gpu = process == nullptr ? -1 : process->FindGpu(gpu_id);
  if (gpu < 0 || !process->HasMemoryLimit(gpu)) return -1;

  const std::uint64_t limit = MemoryToShow(*process, gpu).total;
  char buffer[400];
  Text view;
  for (std::string_view lines = File(path, O_RDONLY).Read(buffer, sizeof buffer); !lines.empty();) {
    const std::string_view line = TakeUntil(lines, '\n');
    std::string_view value = line;
    if (std::uint64_t size = 0;
        TakePrefix(value, "size_in_bytes ") && ParseNumber(value, size) && size > limit) {
      view.Add("size_in_bytes ");
      view.Add(limit);
    } else {
      view.Add(line);
    }
    view.Add("\n");
  }
  return view.view().empty() ? -1 : OpenText(view);
}

// What rocm-smi and amd-smi read: a DRM device's counters. Those of the VRAM that the CPU can see
// stay as they are if they are smaller than the slice's.
int OpenCounter(const Text& path, std::string_view device, std::string_view name) {
  Process* const process = Process::Get();
  const int gpu = process == nullptr ? -1 : process->FindGpuOfDevice(device);
  if (gpu < 0 || !process->HasMemoryLimit(gpu)) return -1;
  const ShownMemory shown = MemoryToShow(*process, gpu);
  std::uint64_t bytes = name.ends_with("_total") ? shown.total : shown.used;
  if (std::uint64_t real = 0; name.starts_with("mem_info_vis") && ReadNumberFile(path, real))
    bytes = std::min(bytes, real);
  return OpenText(Text(bytes, "\n"));
}

// Apart from OpenSliceView, which every open passes through and which should need little stack.
[[gnu::noinline]] int OpenView(int folder, const char* given, std::string_view name) {
  const Text path =
      std::string_view(given).starts_with("/sys/") ? Text(given) : ResolvePath(folder, given);
  std::string_view rest = path.view();
  if (!rest.starts_with("/sys/") || !TakeSuffix(rest, name)) return -1;
  if (name != "properties") return OpenCounter(path, rest, name);
  return TakeSuffix(rest, "/mem_banks/0/") ? OpenMemoryBank(path.c_str(), rest) : -1;
}

}  // namespace

int OpenSliceView(int folder, const char* path, int flags) {
  if (path == nullptr || (flags & (O_ACCMODE | O_PATH | O_DIRECTORY)) != O_RDONLY) return -1;
  std::string_view name = path;
  name.remove_prefix(name.rfind('/') + 1);
  const bool tells_memory = name == "properties" || name == "mem_info_vram_total" ||
                            name == "mem_info_vram_used" || name == "mem_info_vis_vram_total" ||
                            name == "mem_info_vis_vram_used";
  const int view = tells_memory ? OpenView(folder, path, name) : -1;
  if (view >= 0 && (flags & O_CLOEXEC) == 0) Syscall(SYS_fcntl, view, F_SETFD, 0);
  return view;
}

}  // namespace amvgpu::hook
