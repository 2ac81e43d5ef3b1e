#include "console/explain/rollout.h"

#include "api/reasons.h"
#include "api/requests.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

// As the Deployment controller works it out: a percentage is rounded down.
bool StopsNoPodFirst(const json::value& deployment) {
  const json::value& strategy = At(deployment, {"spec", "strategy"});
  if (At(strategy, {"type"}) == "Recreate") return false;
  const auto setting = [&](const char* key) {
    const std::string text = AsText(At(strategy, {"rollingUpdate", key}));
    return text.empty() ? "25%" : text;
  };
  if (setting("maxSurge") == "0" || setting("maxSurge") == "0%") return false;
  const std::string most = setting("maxUnavailable");
  if (!most.ends_with('%')) return most == "0";
  const std::int64_t replicas = AsInteger(At(deployment, {"spec", "replicas"})).value_or(1);
  return ParseNumber<int>(most.substr(0, most.size() - 1)).value_or(0) * replicas < 100;
}

bool AreAlike(const PodView& a, const PodView& b) {
  const StatusOr<GpuRequests> of_a = ReadGpuRequests(a);
  const StatusOr<GpuRequests> of_b = ReadGpuRequests(b);
  return of_a.ok() && of_b.ok() && *of_a == *of_b;
}

Fix PatchStrategy(const PodView& pod, const char* what, const char* strategy) {
  return {what,
          fmt::format(R"(kubectl patch deployment -n {} {} -p '{{"spec":{{"strategy":{}}}}}')",
                      pod.name.ns, pod.owner.owner.name, strategy)};
}

}  // namespace

std::optional<Rollout> FindBlockingRollout(const WaitingPod& waiting) {
  const PodView& pod = waiting.pod;
  const json::value* const deployment = Find(waiting.owners, "Deployment");
  if (deployment == nullptr || pod.owner.owner.kind != "Deployment" ||
      pod.condition.reason == reasons::kNoCardFits || !StopsNoPodFirst(*deployment))
    return std::nullopt;
  Rollout rollout;
  for (const auto& [name, other] : waiting.cluster.pods) {
    if (name.ns == pod.name.ns && other.owner.owner == pod.owner.owner &&
        other.template_hash != pod.template_hash && other.created <= pod.created &&
        !other.node.empty() && !other.deleting && !other.allocations.empty())
      rollout.old_pods.push_back(name);
  }
  if (rollout.old_pods.empty()) return std::nullopt;

  const auto runs_without = [&](std::set<PodName> ended) {
    return WouldRun(waiting, {.ended = std::move(ended)});
  };
  const bool can_try = waiting.cluster.sees_all();
  if (can_try && runs_without({})) return std::nullopt;
  // Untried, it is safe only if the new pod fits wherever an old one does.
  const auto is_alike = [&](const PodName& old) {
    return AreAlike(waiting.cluster.pods.at(old), pod);
  };
  if (!can_try && !std::ranges::all_of(rollout.old_pods, is_alike)) return std::nullopt;
  // The controller chooses the pod, and a larger new one may need the room of a particular one.
  if (!can_try || (runs_without({rollout.old_pods.front()}) &&
                   (rollout.old_pods.size() == 1 || runs_without({rollout.old_pods.back()})))) {
    rollout.fix = PatchStrategy(
        pod, "Let it stop an old pod first. That replica is down until the new pod is ready.",
        R"({"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}})");
    return rollout;
  }
  if (!runs_without({rollout.old_pods.begin(), rollout.old_pods.end()})) return std::nullopt;
  rollout.fix =
      PatchStrategy(pod, "Let it stop all old pods first. It is down until the new ones are ready.",
                    R"({"type":"Recreate","rollingUpdate":null})");
  return rollout;
}

}  // namespace amvgpu::console
