// Every compute queue gets the slice's CU mask, and the container's priority.
#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "hook/libamvgpu/driver/charging.h"
#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

// The caller of these three holds the mutex of the masks.
Process::QueueState* FindQueue(Process& process, int fd, std::uint32_t id) {
  for (int i = 0; i < process.queues_ever_used; ++i) {
    Process::QueueState& queue = process.queues[i];
    if (queue.gpu_plus_one != 0 && queue.fd == fd && queue.id == id) return &queue;
  }
  return nullptr;
}

CuMask& OwnMaskOf(Process& process, const Process::QueueState& queue) {
  return process.own_masks[&queue - process.queues];
}

// Null if the table is full.
Process::QueueState* RememberQueue(Process& process, int fd, std::uint32_t id, int gpu) {
  Process::QueueState* entry = FindQueue(process, fd, id);
  for (int i = 0; entry == nullptr && i < Process::kMaxQueues; ++i) {
    if (process.queues[i].gpu_plus_one == 0) entry = &process.queues[i];
    if (i == process.queues_ever_used) ++process.queues_ever_used;
  }
  if (entry == nullptr) return nullptr;
  *entry = {.fd = fd, .id = id, .gpu_plus_one = gpu + 1};
  OwnMaskOf(process, *entry) = {};
  return entry;
}

int SendUntilDone(const Call& call) {
  int result = 0;
  do {
    result = call.Forward();
  } while (result == -EINTR);
  return result;
}

int SendMask(int fd, std::uint32_t queue, const CuMask& mask) {
  kfd_ioctl_set_cu_mask_args request{.queue_id = queue,
                                     .num_cu_mask = CuMask::kBits,
                                     .cu_mask_ptr = reinterpret_cast<__u64>(mask.words)};
  return SendUntilDone({fd, AMDKFD_IOC_SET_CU_MASK, &request});
}

// A queue with no CU on some XCC hangs, or runs there unconfined. Each such XCC gets one.
void LeaveNoXccEmpty(CuMask& mask, const Slice& slice) {
  for (std::uint64_t xcc = 0; slice.xccs > 1 && xcc < slice.xccs && xcc < CuMask::kBits; ++xcc) {
    std::uint64_t first_in_slice = CuMask::kBits;
    bool has_one = false;
    for (std::uint64_t cu = xcc; cu < CuMask::kBits; cu += slice.xccs) {
      has_one = has_one || mask.Has(cu);
      if (slice.cus.Has(cu) && cu < first_in_slice) first_in_slice = cu;
    }
    if (has_one || first_in_slice == CuMask::kBits) continue;
    mask.Add(first_in_slice);
    if (slice.group == 2) mask.Add(first_in_slice ^ 1);
  }
}

// HIP reports the slice's CU count, so a program that wants all its CUs sets that many low bits.
bool AsksForAll(const CuMask& wanted, const CuMask& slice) {
  CuMask all{};
  for (int cu = slice.Count(); cu-- > 0;) all.Add(cu);
  return wanted == all;
}

// The part of the slice that the program has asked for, or all of it if that is none.
CuMask MaskWithin(const Slice& slice, const CuMask& wanted) {
  CuMask all{};
  CuMask both{};
  const bool has_mask = !slice.cus.IsEmpty();
  for (unsigned word = 0; word < CuMask::kBits / 32; ++word) {
    all.words[word] = has_mask ? slice.cus.words[word] : ~0U;
    both.words[word] = all.words[word] & wanted.words[word];
  }
  if (both.IsEmpty()) return all;
  LeaveNoXccEmpty(both, slice);
  return both;
}

// AMD_TASK_PRIORITY is 0 for high and anything above for low. KFD's scale is 0 to 15.
void ApplyPriority(__u32& priority) {
  constexpr __u32 kHigh = 11;
  constexpr __u32 kLow = 3;
  const char* const setting = EnvironmentVariable("AMD_TASK_PRIORITY");
  if (setting == nullptr) return;
  if (std::uint64_t value = 0; ParseNumber(Trim(setting), value)) {
    priority = value == 0 ? kHigh : kLow;
  } else {
    Log(Level::kWarning,
        Text("ignoring AMD_TASK_PRIORITY=\"", setting, "\"; use 0 for high or 1 for low"));
  }
}

}  // namespace

int CreateQueue(Process& process, const Call& call) {
  constexpr int kSetupBlocksPerQueue = 2;
  auto& request = call.As<kfd_ioctl_create_queue_args>();
  const bool computes = request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE ||
                        request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
  const int gpu = process.FindGpu(request.gpu_id);
  if (gpu < 0 && process.slices.others_forbidden) return RefuseForeignGpu();
  if (!computes || gpu < 0) return call.Forward();

  ApplyPriority(request.queue_priority);
  int result = call.Forward();
  if (result != 0) return result;
  Store(process.gpus[gpu].setup_blocks, kSetupBlocksPerQueue);
  const Locked locked(process.masks_mutex);
  // Also without a mask, since a resize may bring one.
  Process::QueueState* const queue = RememberQueue(process, call.fd, request.queue_id, gpu);
  const CuMask& mask = process.slices.list[gpu].cus;
  if (mask.IsEmpty()) return 0;

  result = SendMask(call.fd, request.queue_id, mask);
  if (result == 0 && queue != nullptr) return 0;
  if (queue != nullptr) queue->gpu_plus_one = 0;
  Log(Level::kError, Text("cannot confine a queue on GPU ", gpu, " to its CUs (errno ", -result,
                          "), so it is refused"));
  kfd_ioctl_destroy_queue_args destroy{.queue_id = request.queue_id};
  SendUntilDone({call.fd, AMDKFD_IOC_DESTROY_QUEUE, &destroy});
  return -EPERM;
}

int UpdateQueue(Process& /*process*/, const Call& call) {
  ApplyPriority(call.As<kfd_ioctl_update_queue_args>().queue_priority);
  return call.Forward();
}

int DestroyQueue(Process& process, const Call& call) {
  // Under the mutex: once the driver has destroyed it, another thread may get the id.
  const Locked locked(process.masks_mutex);
  Process::QueueState* const queue =
      FindQueue(process, call.fd, call.As<kfd_ioctl_destroy_queue_args>().queue_id);
  const int result = call.Forward();
  if (result == 0 && queue != nullptr) queue->gpu_plus_one = 0;
  return result;
}

int SetCuMask(Process& process, const Call& call) {
  const auto& request = call.As<kfd_ioctl_set_cu_mask_args>();
  const Locked locked(process.masks_mutex);
  const Process::QueueState* const queue = FindQueue(process, call.fd, request.queue_id);
  if (queue == nullptr) return call.Forward();
  if (request.cu_mask_ptr == 0) return -EFAULT;
  const Slice& slice = process.slices.list[queue->gpu_plus_one - 1];
  const auto* const words = reinterpret_cast<const std::uint32_t*>(request.cu_mask_ptr);
  CuMask wanted{};
  for (unsigned word = 0; word < CuMask::kBits / 32 && word < request.num_cu_mask / 32; ++word)
    wanted.words[word] = words[word];
  if (AsksForAll(wanted, slice.cus)) wanted = {};
  const int result = slice.cus.IsEmpty()
                         ? call.Forward()
                         : SendMask(call.fd, request.queue_id, MaskWithin(slice, wanted));
  if (result == 0) OwnMaskOf(process, *queue) = wanted;
  return result;
}

void ChangeMask(Process& process, int gpu, const Slice& wanted) {
  const Locked locked(process.masks_mutex);
  Slice& slice = process.slices.list[gpu];
  if (slice.cus == wanted.cus) return;
  slice.cus = wanted.cus;
  slice.xccs = wanted.xccs;
  slice.group = wanted.group;
  for (int i = 0; i < process.queues_ever_used; ++i) {
    const Process::QueueState& queue = process.queues[i];
    if (queue.gpu_plus_one != gpu + 1) continue;
    if (const int result = SendMask(queue.fd, queue.id, MaskWithin(slice, process.own_masks[i])))
      Log(Level::kError,
          Text("cannot give a queue on GPU ", gpu, " its new CUs (errno ", -result, ")"));
  }
}

}  // namespace amvgpu::hook
