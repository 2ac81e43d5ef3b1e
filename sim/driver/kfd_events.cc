#include <linux/kfd_ioctl.h>

#include <cerrno>
#include <cstddef>

#include "sim/driver/kfd.h"

namespace amvgpu::sim {
namespace {

constexpr __u32 kMaxEvents = 4096;

std::optional<int> BeginWait(Process& process, const Request& request) {
  const auto& arguments = request.As<kfd_ioctl_wait_events_args>();
  if (arguments.num_events > kMaxEvents) return -EINVAL;
  Wait wait{.caller = request.caller,
            .result_address = request.address + offsetof(kfd_ioctl_wait_events_args, wait_result),
            .deadline = Clock::now() + std::chrono::milliseconds(arguments.timeout),
            .for_all = arguments.wait_for_all != 0};
  const Memory memory = request.caller.memory();
  for (__u32 i = 0; i < arguments.num_events; ++i) {
    // A signal event's age is the first word of its entry.
    const __u64 entry = arguments.events_ptr + i * sizeof(kfd_event_data);
    wait.items.push_back(
        {memory.Get<kfd_event_data>(entry).event_id, memory.Get<__u64>(entry), entry});
  }
  process.waits.push_back(std::move(wait));
  return std::nullopt;
}

bool TryToFinish(Process& process, const Wait& wait) {
  size_t fired = 0;
  for (const Wait::Item& item : wait.items) {
    const Event* event = process.events.Find(item.event);
    if (event == nullptr || event->signalled ||
        (item.last_age != 0 && item.last_age != event->age)) {
      ++fired;
    }
  }
  const bool complete = wait.for_all ? fired == wait.items.size() : fired > 0;
  if (!complete && Clock::now() < wait.deadline) return false;
  if (!wait.caller.IsWaiting()) return true;

  const Memory memory = wait.caller.memory();
  for (const Wait::Item& item : wait.items) {
    Event* const event = process.events.Find(item.event);
    if (!complete || event == nullptr) continue;
    if (event->auto_reset) event->signalled = false;
    if (item.last_age != 0) memory.Put(item.age_address, event->age);
  }
  memory.Put<__u32>(wait.result_address,
                    complete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT);
  wait.caller.Answer(0);
  return true;
}

}  // namespace

std::optional<int> ServeKfdEvents(Process& process, const Request& request) {
  switch (request.number) {
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): {
      auto& arguments = request.As<kfd_ioctl_create_event_args>();
      arguments.event_id = process.events.Add({.auto_reset = arguments.auto_reset != 0});
      arguments.event_slot_index = arguments.event_id;
      arguments.event_trigger_data = arguments.event_id;
      arguments.event_page_offset = 4096;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
      return process.events.Remove(request.As<kfd_ioctl_destroy_event_args>().event_id) ? 0
                                                                                        : -EINVAL;
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT): {
      Event* const event = process.events.Find(request.As<kfd_ioctl_set_event_args>().event_id);
      if (event == nullptr) return -EINVAL;
      if (request.number == _IOC_NR(AMDKFD_IOC_SET_EVENT)) {
        event->Signal();
      } else {
        event->signalled = false;
      }
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      return BeginWait(process, request);
    default:
      return -ENOTTY;
  }
}

void FinishWaits(Process& process) {
  process.waits.remove_if([&](const Wait& wait) { return TryToFinish(process, wait); });
}

}  // namespace amvgpu::sim
