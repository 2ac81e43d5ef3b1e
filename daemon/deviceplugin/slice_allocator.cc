#include "daemon/deviceplugin/slice_allocator.h"

#include <thread>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "daemon/allocation/decide.h"
#include "daemon/allocation/node_access.h"
#include "daemon/allocation/recover.h"
#include "daemon/allocation/selinux.h"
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

std::string Describe(const ContainerGrant& container) {
  std::vector<std::string> cards;
  cards.reserve(container.cards.size());
  for (const DeviceGrant& card : container.cards) {
    cards.push_back(fmt::format("{} MiB and CUs {} of {}", card.memory.count,
                                card.cus.any() ? FormatCuList(card.cus) : "shared", card.id));
  }
  return Join(cards, "; ");
}

// Leaves out the pods that have ended, unless all have.
Checkpoint WhichMayStart(const Checkpoint& entries, const Grants& grants,
                         const std::vector<Pod>& pods) {
  Checkpoint live = entries;
  std::erase_if(live, [&](const CheckpointEntry& entry) {
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
    return pod == nullptr ? !grants.contains(entry.pod_uid) : pod->finished();
  });
  return live.empty() ? entries : live;
}

}  // namespace

SlotIds SliceAllocator::Prefer(const SlotIds& available, const SlotIds& required, size_t count) {
  const StatusOr<Admitting> admitting =
      GuessAdmitting(options_.kubelet_dir, watcher_, After(kPreferWithin));
  const StatusOr<Booking> booking =
      admitting.ok() ? ReadBooking(admitting->identified.pod) : admitting.status();
  std::vector<std::string> cards;
  if (booking.ok()) {
    for (const DeviceShare& share : (*booking)[admitting->identified.container])
      cards.push_back(share.id);
  }
  const SlotIds free =
      admitting.ok() ? TrulyFree(available, admitting->checkpoint, admitting->pods) : available;
  return PreferCards(cards, free, required, count, *inventory_.inventory());
}

StatusOr<Setup> SliceAllocator::Allocate(const SlotIds& slots) {
  const Deadline deadline = After(kAllocateWithin);
  const StatusOr<Admitting> admitting =
      FindAdmitting(options_.kubelet_dir, watcher_, After(kIdentifyWithin));
  if (!admitting.ok()) {
    log::Warning("refusing an Allocate: {}", Message(admitting.status()));
    return admitting.status();
  }
  StatusOr<Setup> setup = Serve(*admitting, slots.size(), deadline);
  const Pod& pod = admitting->identified.pod;
  if (setup.ok()) {
    RestoreEmptySlots(pod);
    return setup;
  }
  const std::string reason = Message(setup.status());
  events_.WarnPod(pod.name, pod.uid, "GPUAllocationRefused", reason);
  // An error fails the pod. If the pod itself is at fault, its controller would then replace it
  // many times a second. One that is admitted and never started stays, with the reason in its
  // status.
  if (pod.has_controller && setup.status().code() == StatusCode::kInvalidArgument)
    return Setup::Refusing(reason, store_.layout().Pod(pod.uid));
  return setup;
}

// It must land before the init container ends, so it cannot be left to PodReporter alone.
void SliceAllocator::RestoreEmptySlots(const Pod& pod) const {
  const std::string booking = options_.offer.mode == Mode::kHami ? BookingWithEmptySlots(pod) : "";
  if (!booking.empty())
    watcher_.Annotate(pod, {{names::kAllocated, booking}}, After(seconds(1))).IgnoreError();
}

StatusOr<Grant> SliceAllocator::Decide(const Admitting& admitting, const Grants& grants,
                                       const Inventory& inventory) const {
  const Pod& pod = admitting.identified.pod;
  const Holdings holdings =
      CollectHoldings(grants, admitting.pods, admitting.checkpoint, inventory);
  const bool is_booked = !ValueOf(pod.annotations, names::kAllocated).empty();
  if (!is_booked && options_.offer.mode == Mode::kCoordinator) {
    return Invalid(
        "amvgpu's scheduler did not place this pod, so no GPU is booked for it. Leave "
        "spec.nodeName unset; where "
        "the webhook is off, as in kube-system, also set spec.schedulerName to amvgpu's");
  }
  ASSIGN_OR_RETURN(
      const Booking booking,
      is_booked ? ReadBooking(pod) : PlaceHere(pod, inventory, holdings, admitting.pods));
  ASSIGN_OR_RETURN(Grant grant, DecideGrant(pod, booking, inventory, holdings));
  if (!is_booked) grant.placed_here = EncodeBooking(booking);
  return grant;
}

StatusOr<Setup> SliceAllocator::Serve(const Admitting& admitting, size_t slot_count,
                                      Deadline deadline) {
  const Pod& pod = admitting.identified.pod;
  const Container& container = pod.containers[admitting.identified.container];
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory();
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(deadline));
  RecoverGrants(admitting.pods, admitting.checkpoint, *inventory, store_.layout(), access);
  const Grant* grant = Find(access.grants(), pod.uid);
  if (grant == nullptr) {
    ASSIGN_OR_RETURN(Grant decided, Decide(admitting, access.grants(), *inventory));
    ASSIGN_OR_RETURN(grant, access.Add(std::move(decided)));
  }
  const ContainerGrant* const granted =
      FindBy(grant->containers, &ContainerGrant::name, container.name);
  if (granted == nullptr || granted->cards.size() != slot_count) {
    return Invalid("kubelet asks for {} GPUs, which is not what container {} was granted",
                   slot_count, container.name);
  }
  ASSIGN_OR_RETURN(const Devices devices, DevicesOf(*granted, *inventory));

  log::Info("granted {} container {}: {}", pod.name.Text(), container.name, Describe(*granted));
  if (grant->shares_cus) {
    events_.WarnPod(pod.name, pod.uid, "GPUCoresShared",
                    "no whole unit of CUs was free, so this pod shares the least used one; "
                    "bookings smaller than the card's cuUnit cause this");
  }
  if (const std::string advice = AdviseOnGroups(container, devices, options_.hardware.dev_root);
      !advice.empty()) {
    events_.WarnPod(pod.name, pod.uid, "GPUGroupMissing", advice);
  }
  return SetupForGrant(
      *grant, *granted, devices, *inventory,
      {.state = store_.layout(),
       .use_cdi = !options_.cdi_spec_dir.empty(),
       .mount_preload_list = ValueOf(pod.annotations, names::kPreloadFile) != "false",
       .hip_log_level = options_.hip_log_level});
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
    WarnOfNumaMismatch(grant, *inventory_.inventory(), options_, events_);
    RETURN_IF_ERROR(store_.Sync(grant));
  }
  return OkStatus();
}

// Another plugin's container restarts with that plugin's answer and files. One of ours would find
// its limits gone, and run without them.
Status SliceAllocator::CheckUnrecorded(const CheckpointEntry& entry, const std::vector<Pod>& pods,
                                       const Inventory& inventory) const {
  for (const Setup::Mount& mount : entry.setup.mounts) {
    if (mount.host_path.starts_with(store_.layout().Pods())) {
      return Unavailable("this pod's grant in {} is lost or damaged; delete the pod",
                         store_.layout().Pod(entry.pod_uid));
    }
  }
  const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
  return pod == nullptr ? OkStatus() : CheckForeignSetup(entry, *pod, inventory);
}

Status SliceAllocator::PrepareHook(const Grant& grant, const ContainerGrant& container,
                                   const Devices& devices, const GrantStore::Access& access) const {
  RETURN_IF_ERROR(access.PrepareFiles(grant, container.name, LimitsFile(container, devices)));
  const StateLayout& state = store_.layout();
  return LabelForContainers(
      {state.Hook(grant.hook), state.PreloadList(), state.Limits(grant.pod_uid, container.name),
       state.Ledger(grant.pod_uid, container.name)},
      options_.hardware.sysfs_root);
}

StatusOr<Grants> SliceAllocator::TryToStart(const SlotIds& slots, Deadline deadline) {
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, ReadCheckpoint(options_.kubelet_dir));
  ASSIGN_OR_RETURN(const Checkpoint entries, EntriesOf(checkpoint, slots));
  const std::shared_ptr<const Inventory> inventory = inventory_.inventory_to_start();
  ASSIGN_OR_RETURN(GrantStore::Access access, store_.Lock(deadline));
  const StatusOr<std::vector<Pod>> watched = watcher_.pods();
  const std::vector<Pod> pods = watched.value_or(std::vector<Pod>());
  RecoverGrants(pods, checkpoint, *inventory, store_.layout(), access);
  // Containers that share slots cannot be told apart here, so each must be fit to start.
  Grants ready;
  for (const CheckpointEntry& entry : WhichMayStart(entries, access.grants(), pods)) {
    if (entry.setup.refuses())
      return Invalid("{}: {}. Mend that, and delete the pod", names::kRefusedStart,
                     entry.setup.refusal());
    const Grant* const grant = Find(access.grants(), entry.pod_uid);
    if (!watched.ok() && (grant == nullptr || !grant->started))
      return Error(StatusCode::kResourceExhausted, "cannot tell yet whether there is room: {}",
                   Message(watched.status()));
    if (grant != nullptr && !grant->started)
      RETURN_IF_ERROR(CheckRoom(
          *grant, CollectHoldings(access.grants(), pods, checkpoint, *inventory), *inventory));
    const ContainerGrant* const container =
        grant == nullptr ? nullptr
                         : FindBy(grant->containers, &ContainerGrant::name, entry.container);
    if (container == nullptr) {
      RETURN_IF_ERROR(CheckUnrecorded(entry, pods, *inventory));
      continue;
    }
    ASSIGN_OR_RETURN(const Devices devices, DevicesOf(*container, *inventory));
    RETURN_IF_ERROR(CheckStoredSetup(entry.setup, devices));
    if (!container->whole) RETURN_IF_ERROR(PrepareHook(*grant, *container, devices, access));
    ready.emplace(grant->pod_uid, *grant);
  }
  for (const auto& [uid, grant] : ready) access.MarkStarted(uid);
  return ready;
}

}  // namespace amvgpu
