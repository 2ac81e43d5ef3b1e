// Managed memory takes VRAM while it is prefetched to a GPU. Its bytes stay where they are.
#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "sim/driver/kfd.h"

namespace amvgpu::sim {
namespace {

bool EnterVram(Process& process, Gpu& gpu, std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return true;
  auto buffer = Buffer::Allocate(gpu, process.cgroup, end - begin, {.place = Buffer::Place::kVram});
  if (!buffer) return false;
  process.vram[gpu.id] += buffer->size;
  process.migrated[begin] = std::move(buffer);
  return true;
}

// Returns false if there is no room. An APU has nowhere to move memory to.
bool Prefetch(Process& process, const kfd_ioctl_svm_args& range, Gpu* gpu) {
  const std::uint64_t end = range.start_addr + range.size;
  LeaveVram(process, range.start_addr, end);
  return gpu == nullptr || gpu->card->model->is_apu() ||
         EnterVram(process, *gpu, range.start_addr, end);
}

}  // namespace

void LeaveVram(Process& process, std::uint64_t begin, std::uint64_t end) {
  auto range = process.migrated.lower_bound(end);
  while (range != process.migrated.begin()) {
    --range;
    const std::uint64_t first = range->first;
    const std::uint64_t size = range->second->size;
    if (first + size <= begin) return;
    Gpu& gpu = range->second->gpu;
    process.vram[gpu.id] -= size;
    process.migrated.erase(range);
    EnterVram(process, gpu, first, begin);
    EnterVram(process, gpu, end, first + size);
    range = process.migrated.lower_bound(first);
  }
}

void ForgetUnmappedRanges(Process& process) {
  std::erase_if(process.migrated, [&](const auto& range) {
    char byte = 0;
    if (Memory(process.pid).Read(range.first, &byte, 1) == 1) return false;
    process.vram[range.second->gpu.id] -= range.second->size;
    return true;
  });
}

int ServeKfdManagedMemory(Machine& machine, Process& process, const Request& request) {
  if (request.number != _IOC_NR(AMDKFD_IOC_SVM)) return -ENOTTY;
  if (process.context != Process::kPrimary) return -EOPNOTSUPP;
  const auto& range = request.As<kfd_ioctl_svm_args>();
  if (range.size == 0 || (range.start_addr | range.size) % kPageBytes != 0) return -EINVAL;
  if (range.op != KFD_IOCTL_SVM_OP_SET_ATTR) return 0;
  bool fits = true;
  for (__u32 i = 0; i < range.nattr; ++i) {
    const auto [type, value] = request.caller.memory().Get<kfd_ioctl_svm_attribute>(
        request.address + sizeof range + i * sizeof(kfd_ioctl_svm_attribute));
    if (type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC)
      fits = Prefetch(process, range, machine.FindById(value));
    if (type == KFD_IOCTL_SVM_ATTR_SET_FLAGS && (value & KFD_IOCTL_SVM_FLAG_GPU_EXEC) != 0)
      process.executable[range.start_addr] = range.size;
    if (type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC) {
      process.pinned_to_host.erase(range.start_addr);
      if (value == KFD_IOCTL_SVM_LOCATION_SYSMEM)
        process.pinned_to_host[range.start_addr] = range.size;
    }
  }
  return fits ? 0 : -ENOMEM;
}

}  // namespace amvgpu::sim
