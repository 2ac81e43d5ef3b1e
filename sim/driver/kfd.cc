#include "sim/driver/kfd.h"

#include <linux/kfd_ioctl.h>

#include <cerrno>

namespace amvgpu::sim {
namespace {

constexpr unsigned kRuntimeEnable = 0x25;

void ListApertures(const Machine& machine, const Request& request) {
  auto& arguments = request.As<kfd_ioctl_get_process_apertures_new_args>();
  __u32 count = 0;
  for (const Gpu& gpu : machine.gpus) {
    if (!gpu.present()) continue;
    const kfd_process_device_apertures apertures{.lds_base = 1ULL << 48,
                                                 .lds_limit = (1ULL << 48) + 0xffffffff,
                                                 .scratch_base = 2ULL << 48,
                                                 .scratch_limit = (2ULL << 48) + 0xffffffff,
                                                 .gpuvm_base = 0x10000,
                                                 .gpuvm_limit = (1ULL << 47) - 1,
                                                 .gpu_id = gpu.id};
    if (count < arguments.num_of_nodes) {
      request.caller.memory().Put(
          arguments.kfd_process_device_apertures_ptr + count * sizeof apertures, apertures);
    }
    ++count;
  }
  arguments.num_of_nodes = count;
}

void ReadClocks(kfd_ioctl_get_clock_counters_args& clocks) {
  const __u64 nanoseconds = std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
  clocks.cpu_clock_counter = nanoseconds;
  clocks.system_clock_counter = nanoseconds;
  clocks.gpu_clock_counter = nanoseconds / 10;
  clocks.system_clock_freq = 1'000'000'000;
}

}  // namespace

std::optional<int> ServeKfd(Machine& machine, Exports& exports, Process& process,
                            const Request& request) {
  switch (request.number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      request.As<kfd_ioctl_get_version_args>() = {
          .major_version = 1, .minor_version = machine.kernel.is_old ? 17U : 23U};
      return 0;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      ListApertures(machine, request);
      return 0;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      ReadClocks(request.As<kfd_ioctl_get_clock_counters_args>());
      return 0;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): {
      __s32& enabled = request.As<kfd_ioctl_set_xnack_mode_args>().xnack_enabled;
      if (enabled < 0) enabled = 0;  // a query
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_SMI_EVENTS):
      return SubscribeToSmiEvents(machine, process, request);
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
    case _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS):
    case kRuntimeEnable:
      return 0;
    default:
      break;
  }
  int result = ServeKfdMemory(machine, exports, process, request);
  if (result == -ENOTTY) result = ServeKfdManagedMemory(machine, process, request);
  if (result == -ENOTTY) result = ServeKfdQueues(machine, process, request);
  return result == -ENOTTY ? ServeKfdEvents(process, request) : result;
}

}  // namespace amvgpu::sim
