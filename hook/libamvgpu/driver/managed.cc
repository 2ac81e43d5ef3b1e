// Managed memory takes VRAM with no allocation: the SVM ioctl migrates a range to a GPU.
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>

#include <cerrno>

#include "hook/libamvgpu/driver/charging.h"

namespace amvgpu::hook {
namespace {

Range PagesOf(std::uint64_t address, std::uint64_t bytes, int gpu) {
  return {address / kPageBytes, address / kPageBytes + ToPages(bytes), gpu};
}

// The runtime registers a queue's save area as executable, in the call that places it. At 177 MiB
// a queue on an MI300X, these would fill a small slice, so they enter it only on request.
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

bool IsPartlyCharged(Process& process, const Range& range) {
  const Locked locked(process.mutex);
  return process.ranges.Find([&](const Range& other) { return other.Overlap(range) > 0; }).end != 0;
}

// With XNACK, a fault takes a page to its preferred location or else to the faulting GPU, with no
// ioctl. So each range is told to prefer the place where it is charged.
void Pin(int fd, const kfd_ioctl_svm_args& range, __u32 location) {
  struct {
    __u64 address, size;
    __u32 operation, count;
    kfd_ioctl_svm_attribute attribute;
  } request = {range.start_addr,
               range.size,
               KFD_IOCTL_SVM_OP_SET_ATTR,
               1,
               {KFD_IOCTL_SVM_ATTR_PREFERRED_LOC, location}};
  const Call call{fd, AMDKFD_IOC_SVM + (sizeof request.attribute << _IOC_SIZESHIFT), &request};
  while (call.Forward() == -EINTR) continue;
}

struct Move {
  bool asked = false;
  bool charged = false;
  __u32 location = KFD_IOCTL_SVM_LOCATION_SYSMEM;
};

// Charges the locations that the request names, or turns them into host memory.
Move Vet(Process& process, kfd_ioctl_svm_args& request) {
  const bool is_save_area = IsSaveArea(request);
  const bool preference_moves = is_save_area || Load(process.faults_migrate);
  Move move;
  for (__u32 i = 0; i < request.nattr; ++i) {
    kfd_ioctl_svm_attribute& attribute = request.attrs[i];
    const bool moves = attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC ||
                       (preference_moves && attribute.type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC);
    if (!moves) continue;
    const int gpu = process.FindGpu(attribute.value);
    const bool limited = process.HasMemoryLimit(gpu);
    const bool charged = limited && (!is_save_area || process.slices.list[gpu].holds_save_areas) &&
                         MoveToGpu(process, PagesOf(request.start_addr, request.size, gpu));
    if ((limited && !charged) || (gpu < 0 && process.slices.others_forbidden))
      attribute.value = KFD_IOCTL_SVM_LOCATION_SYSMEM;
    // A range that is prefetched to a GPU goes there, even if it prefers the host.
    if (!move.charged)
      move = {true, charged, gpu < 0 ? KFD_IOCTL_SVM_LOCATION_SYSMEM : attribute.value};
  }
  return move;
}

}  // namespace

int NoteXnackMode(Process& process, const Call& call) {
  const int result = call.Forward();
  bool is_limited = false;
  for (int gpu = 0; gpu < process.slices.count; ++gpu)
    is_limited = is_limited || process.HasMemoryLimit(gpu);
  if (result == 0)
    Store(process.faults_migrate,
          is_limited && call.As<kfd_ioctl_set_xnack_mode_args>().xnack_enabled > 0);
  return result;
}

int PlaceManagedMemory(Process& process, const Call& call) {
  constexpr __u32 kMaxAttributes = 2048;  // what the request's size field can describe
  auto& request = call.As<kfd_ioctl_svm_args>();
  if (request.op != KFD_IOCTL_SVM_OP_SET_ATTR || request.nattr > kMaxAttributes)
    return call.Forward();
  const Move move = Vet(process, request);
  const int result = call.Forward();
  if (result == 0 ? move.asked && !move.charged : move.charged)
    ForgetRange(process, request.start_addr, request.size);
  if (result == 0 && Load(process.faults_migrate) &&
      (move.asked || !IsPartlyCharged(process, PagesOf(request.start_addr, request.size, -1)))) {
    Pin(call.fd, request, move.location);
  }
  return result;
}

// libc's free unmaps without passing through the hook.
void ForgetUnmappedRanges(Process& process) {
  const auto is_unmapped = [](std::uint64_t page) {
    return Syscall(SYS_msync, page * kPageBytes, kPageBytes, MS_ASYNC) == -ENOMEM;
  };
  if (process.ranges.IsEmpty()) return;
  const Locked locked(process.mutex);
  while (process.ranges.MakeRoom()) {
    const Range gone = process.ranges.Find(
        [&](const Range& range) { return is_unmapped(range.first) && is_unmapped(range.end - 1); });
    if (gone.end == 0) break;
    process.ranges.Cut(gone, [&](int gpu, std::uint64_t pages) { Refund(process, gpu, pages); });
  }
}

[[gnu::hot]] void ForgetRange(Process& process, std::uint64_t address, std::uint64_t bytes) {
  if (process.ranges.IsEmpty()) return;
  const Locked locked(process.mutex);
  if (!process.ranges.MakeRoom()) return;
  process.ranges.Cut(PagesOf(address, bytes, -1),
                     [&](int gpu, std::uint64_t pages) { Refund(process, gpu, pages); });
}

}  // namespace amvgpu::hook
