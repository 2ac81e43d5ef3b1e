// Managed memory takes VRAM with no allocation: the SVM ioctl migrates a range to a GPU.
#include <linux/kfd_ioctl.h>

#include "hook/libamvgpu/driver/charging.h"

namespace amvgpu::hook {
namespace {

Range PagesOf(std::uint64_t address, std::uint64_t bytes, int gpu) {
  return {address / kPageBytes, address / kPageBytes + ToPages(bytes), gpu};
}

// The runtime registers a queue's save area as executable, in the call that places it. At 177 MiB
// a queue on an MI300X, these would fill a small slice.
bool IsSaveArea(const kfd_ioctl_svm_args& request) {
  for (__u32 i = 0; i < request.nattr; ++i) {
    const kfd_ioctl_svm_attribute& attribute = request.attrs[i];
    if (attribute.type == KFD_IOCTL_SVM_ATTR_SET_FLAGS &&
        (attribute.value & KFD_IOCTL_SVM_FLAG_GPU_EXEC) != 0) {
      return true;
    }
  }
  return false;
}

// Charges the pages that are not on this GPU yet, and refunds those that leave another.
bool MoveToGpu(Process& process, const Range& range) {
  process.mutex.Lock();
  const std::uint64_t in_place = process.ranges.PagesInPlace(range);
  process.mutex.Unlock();
  const std::uint64_t pages = range.end - range.first;
  if (in_place == pages) return true;
  if (!Charge(process, range.gpu, pages - in_place, Purpose::kManaged)) return false;

  const Locked locked(process.mutex);
  if (!process.ranges.MakeRoom()) return true;  // the charge lasts as long as the process
  std::uint64_t covered = pages - in_place;
  process.ranges.Cut(range, [&](int gpu, std::uint64_t cut) {
    if (gpu == range.gpu) {
      covered += cut;
    } else {
      Refund(process, gpu, cut);
    }
  });
  process.ranges.Add(range);
  // Another thread may have moved some of the same pages meanwhile.
  if (covered > pages) Refund(process, range.gpu, covered - pages);
  if (covered < pages)
    process.ledger.TryCharge(process.gpus[range.gpu].account, pages - covered,
                             kLargestLimit / kPageBytes);
  return true;
}

}  // namespace

int PlaceManagedMemory(Process& process, const Call& call) {
  constexpr __u32 kMostAttributes = 2048;  // what the request's size field can describe
  auto& request = call.As<kfd_ioctl_svm_args>();
  if (request.op != KFD_IOCTL_SVM_OP_SET_ATTR || request.nattr > kMostAttributes)
    return call.Forward();
  const bool is_save_area = IsSaveArea(request);
  bool charged = false;
  bool leaves_gpu = false;
  for (__u32 i = 0; i < request.nattr; ++i) {
    kfd_ioctl_svm_attribute& attribute = request.attrs[i];
    const bool prefetch = attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC;
    if (!prefetch && !(is_save_area && attribute.type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC))
      continue;
    const int gpu = process.FindGpu(attribute.value);
    const bool limited = process.HasMemoryLimit(gpu);
    charged = limited && !is_save_area &&
              MoveToGpu(process, PagesOf(request.start_addr, request.size, gpu));
    if ((limited && !charged) || (gpu < 0 && process.slices.others_forbidden)) {
      attribute.value = KFD_IOCTL_SVM_LOCATION_SYSMEM;
    }
    leaves_gpu = !charged;
  }
  const int result = call.Forward();
  if (result == 0 ? leaves_gpu : charged) ForgetRange(process, request.start_addr, request.size);
  return result;
}

void ForgetRange(Process& process, std::uint64_t address, std::uint64_t bytes) {
  if (process.ranges.IsEmpty()) return;
  const Locked locked(process.mutex);
  if (!process.ranges.MakeRoom()) return;
  process.ranges.Cut(PagesOf(address, bytes, -1),
                     [&](int gpu, std::uint64_t pages) { Refund(process, gpu, pages); });
}

}  // namespace amvgpu::hook
