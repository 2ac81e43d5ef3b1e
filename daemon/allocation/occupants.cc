#include "daemon/allocation/occupants.h"

#include <algorithm>

#include "base/collections.h"
#include "daemon/allocation/decide.h"
#include "hardware/cgroups.h"

namespace amvgpu {
namespace {

// A size of 0 is all of the GPU.
struct Portion {
  const OfferedDevice* device;
  MiB memory;
  Cus cus;
};

void Add(ContainerShare who, const Pod* pod, std::vector<Portion> portions,
         ContainerShares& shares) {
  who.leaving = pod == nullptr || pod->deleting;
  if (const Container* const container =
          pod == nullptr ? nullptr : FindBy(pod->containers, &Container::name, who.container)) {
    if (pod->init_done && container->role == Role::kInit) return;
    who.runtime_id = container->runtime_id;
  }
  std::erase_if(portions, [](const Portion& portion) { return portion.device == nullptr; });
  std::sort(portions.begin(), portions.end(), [](const Portion& a, const Portion& b) {
    return a.device->gpu.kfd_node < b.device->gpu.kfd_node;
  });
  for (const auto& [device, memory, cus] : portions) {
    if (who.id == device->info.id) continue;  // a forged booking, or two slots of one GPU
    who.id = device->info.id;
    who.address = device->info.address;
    who.memory = memory > MiB{} ? memory : device->info.memory;
    who.cus = cus > Cus{} ? cus : device->info.cus;
    shares.push_back(who);
    ++who.position;
  }
}

void AddGranted(const Grant& grant, const Pod* pod, const Inventory& inventory,
                ContainerShares& shares) {
  for (const ContainerGrant& container : grant.containers) {
    std::vector<Portion> portions;
    portions.reserve(container.cards.size());
    for (const DeviceGrant& card : container.cards)
      portions.push_back({FindById(inventory, card.id), card.memory,
                          Cus{static_cast<std::int64_t>(card.cus.count())}});
    Add({.pod_uid = grant.pod_uid, .pod = grant.pod, .container = container.name}, pod,
        std::move(portions), shares);
  }
}

void AddBooked(const Pod& pod, const Booking& booking, const Inventory& inventory,
               ContainerShares& shares) {
  for (size_t i = 0; i < booking.size(); ++i) {
    std::vector<Portion> portions;
    for (const DeviceShare& share : booking[i])
      portions.push_back({FindById(inventory, share.id), share.memory, share.cus});
    Add({.pod_uid = pod.uid, .pod = pod.name, .container = pod.containers[i].name}, &pod,
        std::move(portions), shares);
  }
}

// By each pod's grant; else by its booking, which counts even before kubelet admits the pod; else
// by kubelet's slots. `checkpoint` must hold no ended pod that `pods` lack.
ContainerShares ListOccupants(const Grants& grants, const std::vector<Pod>& pods,
                              const Checkpoint& checkpoint, const Inventory& inventory, Mode mode) {
  ContainerShares shares;
  for (const auto& [uid, grant] : grants) {
    const Pod* const pod = FindBy(pods, &Pod::uid, uid);
    if (pod == nullptr || !pod->finished()) AddGranted(grant, pod, inventory, shares);
  }
  std::vector<std::string> booked;
  for (const Pod& pod : pods) {
    // In exclusive mode only a slice from before the change of mode has a true booking.
    const auto is_its_slice = [&](const CheckpointEntry& it) {
      return it.pod_uid == pod.uid && AreSliceSlots(it.slots);
    };
    if ((mode == Mode::kExclusive && FindIf(checkpoint, is_its_slice) == nullptr) ||
        pod.finished() || grants.contains(pod.uid) || BookedUsage(pod).empty())
      continue;
    booked.push_back(pod.uid);
    AddBooked(pod, ReadBooking(pod).value_or(Booking()), inventory, shares);
  }
  for (const CheckpointEntry& entry : checkpoint) {
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
    const bool is_counted = entry.resource == names::kGpu &&
                            (grants.contains(entry.pod_uid) || Contains(booked, entry.pod_uid));
    if (is_counted || entry.setup.refuses() || (pod != nullptr && pod->finished())) continue;
    std::vector<Portion> portions;
    portions.reserve(entry.slots.size());
    for (const std::string& slot : entry.slots) portions.push_back({FindBySlot(inventory, slot)});
    Add({.pod_uid = entry.pod_uid,
         .pod = pod == nullptr ? PodName() : pod->name,
         .container = entry.container},
        pod, std::move(portions), shares);
  }
  return shares;
}

}  // namespace

ContainerShares PodsOn(const std::string& address, const ContainerShares& shares) {
  ContainerShares pods;
  for (const ContainerShare& share : shares) {
    if (share.address == address &&
        FindBy(pods, &ContainerShare::pod_uid, share.pod_uid) == nullptr)
      pods.push_back(share);
  }
  return pods;
}

StatusOr<ContainerShares> HolderLister::Take(const Inventory& inventory, Source source) const {
  std::vector<Pod> pods;
  if (watcher_ != nullptr) {
    ASSIGN_OR_RETURN(pods, source == Source::kApiServer ? watcher_->ReadPodsNow(kube::Soon())
                                                        : watcher_->pods());
  }
  Grants grants;
  if (store_ != nullptr) {
    ASSIGN_OR_RETURN(grants, store_->Snapshot(After(std::chrono::seconds(1))));
  }
  // kubelet keeps an ended pod's entries until it admits the next.
  ASSIGN_OR_RETURN(Checkpoint checkpoint, ReadCheckpoint(options_.kubelet_dir));
  std::optional<PodCgroups> cgroups;
  std::erase_if(checkpoint, [&](const CheckpointEntry& entry) {
    if (FindBy(pods, &Pod::uid, entry.pod_uid) != nullptr) return false;
    if (!cgroups) cgroups = FindPodCgroups(options_.cgroup_root);
    const std::string* const cgroup = Find(*cgroups, entry.pod_uid);
    return cgroup == nullptr || !HasProcesses(*cgroup);
  });
  return ListOccupants(grants, pods, checkpoint, inventory, options_.offer.mode);
}

}  // namespace amvgpu
