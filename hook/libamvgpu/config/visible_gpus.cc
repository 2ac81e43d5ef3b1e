#include "hook/libamvgpu/config/visible_gpus.h"

#include <fcntl.h>
#include <unistd.h>

#include "hook/libamvgpu/system/calls.h"
#include "hook/libamvgpu/system/text.h"

namespace amvgpu::hook {
namespace {

using Gpu = VisibleGpus::Gpu;

bool ReadGpu(const Text& node, Gpu& gpu) {
  if (!ReadNumberFile(Text(node.view(), "/gpu_id"), gpu.id) || gpu.id == 0) return false;
  char buffer[2048];
  std::string_view properties =
      File(Text(node.view(), "/properties").c_str(), O_RDONLY).Read(buffer, sizeof buffer);
  while (!properties.empty()) {
    std::string_view line = TakeUntil(properties, '\n');
    if (TakePrefix(line, "drm_render_minor ")) ParseNumber(line, gpu.render_minor);
    if (TakePrefix(line, "num_xcc ")) ParseNumber(line, gpu.xccs);
    if (TakePrefix(line, "unique_id ")) ParseNumber(line, gpu.unique_id);
  }
  const Text render_node("/dev/dri/renderD", gpu.render_minor);
  return Syscall(SYS_faccessat, AT_FDCWD, render_node.c_str(), R_OK | W_OK) == 0;
}

VisibleGpus FindAccessibleGpus() {
  VisibleGpus gpus;
  for (std::uint64_t number = 0; gpus.count < kMaxGpus; ++number) {
    const Text node("/sys/class/kfd/kfd/topology/nodes/", number);
    if (!PathExists(node.c_str()) && number > 0) break;
    if (Gpu gpu{}; ReadGpu(node, gpu)) gpus.list[gpus.count++] = gpu;
  }
  return gpus;
}

// `entry` is an index, or "GPU-" and the start of exactly one unique id. -1 if it names no GPU.
int Resolve(std::string_view entry, const VisibleGpus& gpus) {
  std::uint64_t number = 0;
  if (!TakePrefix(entry, "GPU-") && !TakePrefix(entry, "gpu-")) {
    const bool valid = ParseNumber(entry, number) && number < static_cast<unsigned>(gpus.count);
    return valid ? static_cast<int>(number) : -1;
  }
  const size_t digits = entry.size();
  if (digits > 16 || !TakeNumber(entry, number, 16) || !entry.empty()) return -1;
  int found = -1;
  for (int i = 0; i < gpus.count; ++i) {
    const std::uint64_t id = gpus.list[i].unique_id;
    if (id == 0 || id >> (16 - digits) * 4 != number) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

}  // namespace

VisibleGpus FindVisibleGpus() {
  const VisibleGpus accessible = FindAccessibleGpus();
  const char* const filter = EnvironmentVariable("ROCR_VISIBLE_DEVICES");
  if (filter == nullptr) return accessible;
  VisibleGpus visible;
  std::uint64_t taken = 0;
  for (std::string_view entries = filter; !entries.empty();) {
    // The runtime stops at the first bad or repeated entry.
    const int index = Resolve(Trim(TakeUntil(entries, ',')), accessible);
    if (index < 0 || (taken >> index & 1) != 0) break;
    taken |= std::uint64_t{1} << index;
    visible.list[visible.count++] = accessible.list[index];
  }
  return visible;
}

}  // namespace amvgpu::hook
