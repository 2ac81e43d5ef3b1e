#include "daemon/deviceplugin/slice_allocator.h"

#include <thread>

#include "api/booking.h"
#include "api/names.h"
#include "api/reasons.h"
#include "api/requests.h"
#include "base/text.h"
#include "daemon/deviceplugin/admitting.h"
#include "daemon/deviceplugin/numa_warning.h"
#include "daemon/deviceplugin/preference.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

// kubelet sets no deadline on Allocate, and admits no pod of any kind meanwhile.
constexpr auto kPreferWithin = seconds(1);
constexpr auto kAllocateWithin = seconds(10);
constexpr auto kIdentifyWithin = seconds(9);
// kubelet allows PreStartContainer 30 s.
constexpr auto kWaitForRoom = seconds(15);
constexpr Duration kLookForRoomEvery{200};

}  // namespace

SlotIds SliceAllocator::Prefer(const SlotIds& available, const SlotIds& required, size_t count) {
  hinted_.Forget();
  const Deadline deadline = After(kPreferWithin);
  const StatusOr<SharedRecords> records = AskKubelet(options_.kubelet_dir, deadline);
  const StatusOr<Admitting> admitting =
      records.ok() ? GuessAdmitting(*records, watcher_, deadline) : records.status();
  const StatusOr<Allocations> allocations =
      admitting.ok() ? ReadAllocations(admitting->identified.pod) : admitting.status();
  std::vector<std::string> cards;
  if (allocations.ok()) {
    for (const DeviceShare& share : (*allocations)[admitting->identified.container].shares)
      cards.push_back(share.id);
  }
  const SlotIds free = admitting.ok()
                           ? TrulyFree(available, admitting->records->checkpoint, *admitting->pods)
                           : available;
  SlotIds hint = PreferCards(cards, free, required, count, *inventory_.inventory());
  if (admitting.ok()) hinted_.Keep(hint, *records, Clock::now());
  return hint;
}

StatusOr<Setup> SliceAllocator::Allocate(const SlotIds& slots) {
  const Deadline deadline = After(kAllocateWithin);
  const StatusOr<Admitting> admitting = FindAdmitting(
      options_.kubelet_dir, hinted_.Take(slots, Clock::now()), watcher_, After(kIdentifyWithin));
  if (!admitting.ok()) {
    log::Warning("refusing an Allocate: {}", Message(admitting.status()));
    return admitting.status();
  }
  const Pod& pod = admitting->identified.pod;
  const Container& container = pod.containers[admitting->identified.container];
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  StatusOr<Setup> setup = preparer_.Prepare(
      {pod, container},
      {*inventory, *admitting->pods, admitting->records->checkpoint, options_.mode}, deadline);
  if (setup.ok() && ReadRequest(container).value_or(Request()).devices != std::ssize(slots))
    setup = Invalid("kubelet asks for {} GPUs, which is not what container {} was granted",
                    slots.size(), container.name);
  if (setup.ok()) {
    RestoreEmptySlots(pod);
    return setup;
  }
  const std::string reason = Message(setup.status());
  events_.WarnPod(pod.name, pod.uid, reasons::kAllocationRefused, reason);
  // An error fails the pod. If the pod itself is at fault, its controller would then replace it
  // many times a second. One that is admitted and never started stays, with the reason in its
  // status.
  if (pod.has_controller && setup.status().code() == StatusCode::kInvalidArgument)
    return preparer_.Refusal(pod, reason);
  return setup;
}

// It must land before the init container ends, so it cannot be left to PodReporter alone.
void SliceAllocator::RestoreEmptySlots(const Pod& pod) const {
  const std::string booking = options_.mode == Mode::kHami ? BookingWithEmptySlots(pod) : "";
  if (!booking.empty())
    watcher_.Annotate(pod, {{names::kAllocated, booking}}, After(seconds(1))).IgnoreError();
}

Status SliceAllocator::PreStart(const SlotIds& slots) {
  const Deadline last_try = After(kWaitForRoom);
  const Deadline deadline = last_try + seconds(5);
  StatusOr<Grants> ready = TryToStart(slots, deadline);
  while (ready.status().code() == StatusCode::kResourceExhausted && Clock::now() < last_try) {
    std::this_thread::sleep_for(kLookForRoomEvery);
    ready = TryToStart(slots, deadline);
  }
  if (!ready.ok()) {
    log::Warning("not starting the container in {}: {}", Join(slots, ", "),
                 Message(ready.status()));
    return ready.status();
  }
  for (const auto& [uid, grant] : *ready) {
    dmem_.Cap(grant);
    WarnOfNumaMismatch(grant, *inventory_.inventory(), options_.sysfs_root, options_.kubelet_dir,
                       events_);
    RETURN_IF_ERROR(preparer_.Sync(grant));
  }
  return OkStatus();
}

StatusOr<Grants> SliceAllocator::TryToStart(const SlotIds& slots, Deadline deadline) {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint(options_.kubelet_dir));
  // Containers that share slots cannot be told apart here, so each must be fit to start.
  ASSIGN_OR_RETURN(const Checkpoint containers, EntriesOf(checkpoint, slots));
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory_to_start();
  const bool knows_pods = watcher_.pods().ok();
  return preparer_.Activate(containers,
                            {*inventory, *watcher_.pods_or_none(), checkpoint, options_.mode},
                            knows_pods, deadline);
}

}  // namespace amvgpu
