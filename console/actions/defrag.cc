#include "console/actions/defrag.h"

#include <thread>

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/cache.h"
#include "scheduler/decide/moves.h"
#include "scheduler/scheduler.h"

namespace amvgpu::console {
namespace {

void Feed(Scheduler& scheduler, const std::vector<Manifest>& snapshot) {
  for (const Manifest& manifest : snapshot) {
    if (manifest.kind == "Node") {
      scheduler.UpdateNode(ReadClusterNode(manifest.object)).IgnoreError();
    } else if (manifest.kind == "ResourceQuota") {
      scheduler.UpdateResourceQuota(ReadResourceQuota(manifest.object));
    } else if (manifest.kind == "Pod") {
      scheduler.UpdatePod(ReadClusterPod(manifest.object));
    } else {
      scheduler.UpdateObject(manifest.kind, manifest.object);
    }
  }
}

json::array CardNames(const NodeInfo& node, const Allocations& allocations) {
  json::array names;
  for (const std::string& id : TargetOf(node.name, allocations).devices) {
    const Device* const device = FindBy(node.offer.devices, &Device::id, id);
    names.emplace_back(device == nullptr || device->address.empty() ? id : device->address);
  }
  return names;
}

int CountFreedDevices(const std::vector<Victim>& moves) {
  std::map<std::pair<const NodeInfo*, size_t>, int> leaving;
  for (const Victim& move : moves) {
    const PodInfo& pod = *move.workload->pods.front();
    for (const auto& [device, usage] : pod.footprint.devices)
      leaving[{pod.node, device}] += usage.slots;
  }
  return static_cast<int>(std::ranges::count_if(leaving, [](const auto& it) {
    return it.first.first->requested.devices[it.first.second].slots == it.second;
  }));
}

}  // namespace

Defragmentation PlanMoves(const std::vector<Manifest>& snapshot, const Settings& settings,
                          Time now) {
  Scheduler scheduler(settings);
  scheduler.SetTime(now);
  Feed(scheduler, snapshot);
  const std::vector<Victim> moves = PlanDefragmentation(scheduler.SyncedCache());
  Defragmentation plan;
  json::array items;
  for (const Victim& move : moves) {
    if (!move.moves_to) continue;
    const PodInfo& pod = *move.workload->pods.front();
    const auto& [node, allocations] = *move.moves_to;
    plan.moves.push_back({pod.name, pod.uid, TargetOf(node->name, allocations)});
    items.push_back({{"namespace", pod.name.ns},
                     {"pod", pod.name.name},
                     {"fromNode", pod.node->name},
                     {"fromCards", CardNames(*pod.node, pod.allocations)},
                     {"toNode", node->name},
                     {"toCards", CardNames(*node, allocations)}});
  }
  plan.view = {{"moves", std::move(items)}, {"freedCards", CountFreedDevices(moves)}};
  return plan;
}

Status RequestMoves(kube::Client& client, std::vector<PlannedMove> moves, Deadline deadline,
                    const std::function<void(const std::string&)>& tell) {
  for (const auto& [pod, uid, target] : moves) {
    const Status status =
        client
            .MergePatch(kube::PodPath(pod),
                        kube::AnnotationChanges({{names::kMoveTo, EncodeMoveTarget(target)}}, uid),
                        kube::Soon())
            .status();
    if (status.code() != StatusCode::kNotFound)
      RETURN_IF_ERROR(WithContext(status, "cannot ask to move " + pod.Text()));
  }
  std::vector<std::string> staying;
  const auto is_settled = [&](const PlannedMove& move) {
    const StatusOr<json::value> object = client.Get(kube::PodPath(move.pod), kube::Soon());
    if (!object.ok() && object.status().code() != StatusCode::kNotFound) return false;
    const Pod pod = object.ok() ? ReadPod(*object) : Pod();
    if (pod.uid != move.uid || pod.finished()) {
      tell(fmt::format("{} has stopped; its replacement goes to {}", move.pod.Text(),
                       move.target.node));
      return true;
    }
    if (pod.deleting || pod.annotations.contains(names::kMoveTo)) return false;
    staying.push_back(move.pod.Text() + " (the coordinator has refused; the pod's events say why)");
    return true;
  };
  for (; !moves.empty() && Clock::now() < deadline; std::erase_if(moves, is_settled))
    std::this_thread::sleep_for(Duration(500));
  for (const PlannedMove& move : moves)
    staying.push_back(move.pod.Text() + " (it has not stopped yet)");
  return staying.empty() ? OkStatus() : Unavailable("these pods remain: {}", Join(staying, "; "));
}

}  // namespace amvgpu::console
