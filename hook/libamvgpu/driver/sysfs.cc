#include "hook/libamvgpu/driver/sysfs.h"

#include <fcntl.h>
#include <linux/memfd.h>

#include "hook/libamvgpu/driver/charging.h"
#include "hook/libamvgpu/system/text.h"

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
  const Process* const process = Process::Get();
  const int gpu = process == nullptr ? -1 : process->FindGpu(gpu_id);
  if (gpu < 0 || !process->HasMemoryLimit(gpu)) return -1;

  const std::uint64_t limit = process->slices.list[gpu].memory;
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

// What rocm-smi and amd-smi read: a DRM device's counters.
int OpenCounter(std::string_view device, bool total) {
  Process* const process = Process::Get();
  const int gpu = process == nullptr ? -1 : process->FindGpuOfDevice(device);
  if (gpu < 0 || !process->HasMemoryLimit(gpu)) return -1;
  return OpenText(Text(total ? process->slices.list[gpu].memory : UsedBytes(*process, gpu), "\n"));
}

}  // namespace

int OpenSliceView(const char* path) {
  std::string_view folder = path;
  if (!folder.starts_with("/sys/")) return -1;
  if (TakeSuffix(folder, "/mem_banks/0/properties")) return OpenMemoryBank(path, folder);
  if (TakeSuffix(folder, "/mem_info_vram_total")) return OpenCounter(folder, /*total=*/true);
  if (TakeSuffix(folder, "/mem_info_vram_used")) return OpenCounter(folder, /*total=*/false);
  return -1;
}

}  // namespace amvgpu::hook
