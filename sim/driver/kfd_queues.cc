#include <linux/kfd_ioctl.h>

#include <algorithm>
#include <cerrno>

#include "sim/driver/kfd.h"

namespace amvgpu::sim {
namespace {

// Byte offsets in the HSA runtime's queue descriptor, packets and signals.
constexpr __u64 kQueueWriteIndex = 56;
constexpr __u64 kQueueReadIndex = 128;
constexpr __u64 kQueueScratchPerLane = 176;
constexpr __u64 kQueueInactiveSignal = 192;
constexpr __u64 kPacketBytes = 64;
constexpr __u64 kPacketScratchPerLane = 24;
constexpr __u64 kPacketCompletionSignal = 56;
constexpr __u64 kSignalValue = 8;
constexpr __u64 kSignalMailbox = 16;
constexpr __u64 kSignalEvent = 24;

constexpr __u16 kInvalidPacket = 1;
constexpr __u16 kKernelDispatchPacket = 2;

// The kernel faults in each page of a save area in host memory, for writing.
void Populate(const Process& process, const Queue& queue) {
  const Memory memory(process.pid);
  for (__u64 offset = 0; offset < queue.save_area_bytes; offset += kPageBytes) {
    const __u64 page = queue.save_area + offset;
    if (!memory.Put(page, memory.Get<char>(page))) return;
  }
}

int CreateQueue(Machine& machine, Process& process, kfd_ioctl_create_queue_args& arguments) {
  Gpu* const gpu = machine.FindById(arguments.gpu_id);
  if (gpu == nullptr || arguments.ring_size == 0) return -EINVAL;
  // The argument gives the size for one XCC, and without the debugger's part.
  const auto registered = process.executable.extract(arguments.ctx_save_restore_address);
  const Queue queue{
      .gpu = gpu,
      .type = arguments.queue_type,
      .priority = arguments.queue_priority,
      .ring = arguments.ring_base_address,
      .ring_bytes = arguments.ring_size,
      .read_pointer = arguments.read_pointer_address,
      .save_area = arguments.ctx_save_restore_address,
      .save_area_bytes = registered ? registered.mapped()
                                    : std::uint64_t{arguments.ctx_save_restore_size} * gpu->xccs()};
  if (machine.populates_save_areas && !process.migrated.contains(queue.save_area))
    Populate(process, queue);
  process.keeps_awake.insert(gpu->card);
  arguments.queue_id = process.queues.Add(queue);
  arguments.doorbell_offset = 0x10000 + arguments.queue_id % 1024 * 8;
  return 0;
}

int SetCuMask(Process& process, const Request& request) {
  const auto& arguments = request.As<kfd_ioctl_set_cu_mask_args>();
  Queue* const queue = process.queues.Find(arguments.queue_id);
  if (queue == nullptr || arguments.num_cu_mask == 0 || arguments.num_cu_mask % 32 != 0) {
    return -EINVAL;
  }
  std::vector<__u32> words(std::min(arguments.num_cu_mask, 1024U) / 32);
  if (request.caller.memory().Read(arguments.cu_mask_ptr, words.data(), words.size() * 4) == 0) {
    return -EFAULT;
  }
  std::vector<bool> mask(queue->gpu->cus());
  for (size_t cu = 0; cu < mask.size() && cu / 32 < words.size(); ++cu) {
    mask[cu] = (words[cu / 32] >> cu % 32 & 1) != 0;
    const bool splits_pair = cu % 2 == 1 && mask[cu] != mask[cu - 1];
    if (splits_pair && queue->gpu->card->model->has_cu_pairs()) return -EINVAL;
  }
  queue->cu_mask = std::move(mask);
  return 0;
}

void StoreSignal(Process& process, __u64 signal, __s64 value) {
  const Memory memory(process.pid);
  memory.Put(signal + kSignalValue, value);
  if (memory.Get<__u64>(signal + kSignalMailbox) == 0) return;
  if (Event* event = process.events.Find(memory.Get<__u32>(signal + kSignalEvent))) event->Signal();
}

// Does for one packet what the command processor does, short of running it.
bool RetirePacket(Process& process, Queue& queue) {
  const Memory memory(process.pid);
  const __u64 descriptor = queue.read_pointer - kQueueReadIndex;
  const auto index = memory.Get<__u64>(queue.read_pointer);
  if (index >= memory.Get<__u64>(descriptor + kQueueWriteIndex)) return false;
  const __u64 packet = queue.ring + index * kPacketBytes % queue.ring_bytes;
  const int type = memory.Get<__u8>(packet);
  if (type == kInvalidPacket) return false;

  const bool lacks_scratch =
      type == kKernelDispatchPacket && memory.Get<__u32>(packet + kPacketScratchPerLane) >
                                           memory.Get<__u32>(descriptor + kQueueScratchPerLane);
  if (lacks_scratch && !queue.waits_for_scratch) {
    StoreSignal(process, memory.Get<__u64>(descriptor + kQueueInactiveSignal), 1);
  }
  queue.waits_for_scratch = lacks_scratch;
  if (lacks_scratch) return false;

  const auto signal = memory.Get<__u64>(packet + kPacketCompletionSignal);
  memory.Put(packet, kInvalidPacket);
  if (!memory.Put<__u64>(queue.read_pointer, index + 1)) return false;
  if (signal != 0) StoreSignal(process, signal, memory.Get<__s64>(signal + kSignalValue) - 1);
  return true;
}

}  // namespace

int ServeKfdQueues(Machine& machine, Process& process, const Request& request) {
  switch (request.number) {
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      return CreateQueue(machine, process, request.As<kfd_ioctl_create_queue_args>());
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE): {
      const auto& arguments = request.As<kfd_ioctl_update_queue_args>();
      Queue* const queue = process.queues.Find(arguments.queue_id);
      if (queue == nullptr) return -EINVAL;
      queue->priority = arguments.queue_priority;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
      return process.queues.Remove(request.As<kfd_ioctl_destroy_queue_args>().queue_id) ? 0
                                                                                        : -EINVAL;
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
      return SetCuMask(process, request);
    default:
      return -ENOTTY;
  }
}

std::map<const Gpu*, int> OccupiedCus(const Process& process) {
  std::map<const Gpu*, std::vector<bool>> masks;
  for (const auto& [id, queue] : process.queues.entries()) {
    if (queue.type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || process.is_paused) continue;
    std::vector<bool>& all = masks.try_emplace(queue.gpu, queue.gpu->cus()).first->second;
    for (size_t cu = 0; cu < all.size(); ++cu)
      all[cu] = all[cu] || queue.cu_mask.empty() || queue.cu_mask[cu];
  }
  std::map<const Gpu*, int> counts;
  for (const auto& [gpu, mask] : masks)
    counts[gpu] = static_cast<int>(std::count(mask.begin(), mask.end(), true));
  return counts;
}

bool RunQueues(Process& process) {
  bool retired = false;
  for (auto& [id, queue] : process.queues.entries()) {
    if (queue.type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) continue;
    for (__u64 left = queue.ring_bytes / kPacketBytes; left > 0 && RetirePacket(process, queue);
         --left) {
      retired = true;
    }
  }
  return retired;
}

}  // namespace amvgpu::sim
