#include "coordinator/extender.h"

#include <ctime>

#include "coordinator/json_route.h"
#include "policy/verbs.h"

namespace amvgpu {
namespace {

std::vector<std::string_view> NodeNames(const json::value& arguments) {
  const json::array& list = AsArray(At(arguments, {"NodeNames"}));
  std::vector<std::string_view> names;
  names.reserve(list.size());
  for (const json::value& name : list) {
    if (name.is_string()) names.emplace_back(name.get_string());
  }
  return names;
}

json::value AnswerFilter(SharedCluster& shared, const json::value& arguments) {
  // kube-scheduler starts as soon as it has the Lease. An error would put its pods in back-off.
  constexpr auto kLongestWait = std::chrono::seconds(20);
  const ClusterPod pod = ReadClusterPod(At(arguments, {"Pod"}));
  const std::vector<std::string_view> nodes = NodeNames(arguments);
  Filtered filtered;
  {
    auto cluster = shared.Lock();
    cluster.AwaitLead(kLongestWait);
    if (!cluster->leading)
      return json::object{{"Error", "the coordinator is not leading yet; its log says why"}};
    filtered = Filter(*cluster, pod, nodes);
  }
  json::value answer(json::object_kind, arguments.storage());
  json::array passed(answer.storage());
  json::object failed(answer.storage());
  for (const std::string_view node : filtered.passed) passed.emplace_back(node);
  failed.reserve(filtered.refusals.size());
  for (size_t i = 0; i < filtered.refusals.size(); ++i)
    failed.emplace(nodes[i], filtered.reasons[filtered.refusals[i]]);
  answer.get_object().emplace("NodeNames", std::move(passed));
  // "Unresolvable" keeps kube-scheduler from evicting pods where only cards are lacking.
  answer.get_object().emplace("FailedAndUnresolvableNodes", std::move(failed));
  return answer;
}

json::value AnswerPrioritize(SharedCluster& shared, const json::value& arguments) {
  constexpr int kHighestScore = 10;
  const std::string uid = AsString(At(arguments, {"Pod", "metadata", "uid"}));
  const std::string favourite = Prioritize(*shared.Lock(), uid);
  // Graded scores would drown in kube-scheduler's own, and undo binpack.
  json::array scores;
  if (!favourite.empty()) scores.push_back({{"Host", favourite}, {"Score", kHighestScore}});
  return scores;
}

json::value AnswerPreempt(SharedCluster& shared, const json::value& arguments) {
  constexpr const char* kProposals = "NodeNameToMetaVictims";
  const ClusterPod pod = ReadClusterPod(At(arguments, {"Pod"}));
  std::vector<Proposal> proposals;
  for (const auto& [node, victims] : AsObject(At(arguments, {kProposals}))) {
    proposals.push_back(
        {std::string(node), {}, AsInteger(At(victims, {"NumPDBViolations"})).value_or(0)});
    for (const json::value& victim : AsArray(At(victims, {"Pods"})))
      proposals.back().victims.push_back(AsString(At(victim, {"UID"})));
  }
  const auto cluster = shared.Lock();
  json::object kept;
  if (const auto chosen =
          cluster->leading ? Preempt(*cluster, pod, std::move(proposals)) : std::nullopt)
    kept[chosen->node] = At(arguments, {kProposals, chosen->node});
  return json::object{{kProposals, std::move(kept)}};
}

Status Bind(kube::Client& client, SharedCluster& shared, const Leadership& leadership,
            const json::value& arguments) {
  const auto field = [&](std::string_view key) { return AsString(At(arguments, {key})); };
  const PodName pod{field("PodNamespace"), field("PodName")};
  const std::string node = field("Node");
  std::string allocated;
  {
    const auto cluster = shared.Lock();
    if (!cluster->leading || !leadership.MayWrite())
      return Unavailable("the coordinator is not leading");
    ASSIGN_OR_RETURN(allocated, Reserve(*cluster, field("PodUID"), node));
  }
  const json::value annotations = kube::ToJsonObject(
      allocated.empty() ? Tags() : BookingAnnotations(allocated, node, std::time(nullptr)));
  const json::value binding = {
      {"metadata", {{"name", pod.name}, {"uid", field("PodUID")}, {"annotations", annotations}}},
      {"target", {{"kind", "Node"}, {"name", node}}}};
  RETURN_IF_ERROR(
      client.Create(fmt::format("{}/binding?timeout={}ms", kube::PodPath(pod), kBindTimeout),
                    binding, After(Duration(kBindTimeout))));
  log::Info("bound {} to {}: {}", pod.Text(), node, allocated);
  return OkStatus();
}

}  // namespace

std::vector<http::Route> ExtenderRoutes(kube::Client& client, SharedCluster& cluster,
                                        const Leadership& leadership) {
  const auto bind = [&](const json::value& arguments) -> json::value {
    return json::object{{"Error", Message(Bind(client, cluster, leadership, arguments))}};
  };
  return {JsonRoute("/filter", std::bind_front(AnswerFilter, std::ref(cluster))),
          JsonRoute("/prioritize", std::bind_front(AnswerPrioritize, std::ref(cluster))),
          JsonRoute("/preempt", std::bind_front(AnswerPreempt, std::ref(cluster))),
          JsonRoute("/bind", bind, /*blocks=*/true)};
}

}  // namespace amvgpu
