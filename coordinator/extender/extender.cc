#include "coordinator/extender/extender.h"

#include "http/json_route.h"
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
  // Each unknown name gets an entry in the book.
  constexpr size_t kMaxNodes = 50'000;
  if (nodes.size() > kMaxNodes)
    return json::object{{"Error", fmt::format("a request may name at most {} nodes", kMaxNodes)}};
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

}  // namespace

std::vector<http::Route> ExtenderRoutes(SharedCluster& cluster) {
  return {JsonRoute("/filter", std::bind_front(AnswerFilter, std::ref(cluster))),
          JsonRoute("/prioritize", std::bind_front(AnswerPrioritize, std::ref(cluster))),
          JsonRoute("/preempt", std::bind_front(AnswerPreempt, std::ref(cluster)))};
}

}  // namespace amvgpu
