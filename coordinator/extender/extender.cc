#include "coordinator/extender/extender.h"

#include "http/json_route.h"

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

json::value AnswerFilter(SharedScheduler& shared, const json::value& arguments) {
  // kube-scheduler starts as soon as it has the Lease. An error would put its pods in back-off.
  constexpr auto kLongestWait = std::chrono::seconds(20);
  const ClusterPod pod = ReadClusterPod(At(arguments, {"Pod"}));
  const std::vector<std::string_view> nodes = NodeNames(arguments);
  // Each unknown name gets an entry in the cache.
  constexpr size_t kMaxNodes = 50'000;
  if (nodes.size() > kMaxNodes)
    return json::object{{"Error", fmt::format("a request may name at most {} nodes", kMaxNodes)}};
  if (const PodClaim* const claim = FindForeignClaim(pod);
      claim != nullptr && !shared.settings().AllocatesClaims(pod.scheduler))
    return json::object{
        {"Error", fmt::format("nobody would allocate the claim {}; create the pod again, or with "
                              "schedulerName {} where the webhook is off",
                              claim->name, shared.settings().ClaimsSchedulerName())}};

  Scheduler::Filtered filtered;
  {
    auto scheduler = shared.Lock();
    scheduler.AwaitLead(kLongestWait);
    if (!scheduler->leading())
      return json::object{{"Error", "the coordinator is not leading yet; its log says why"}};
    filtered = scheduler->Filter(pod, nodes);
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

json::value AnswerPrioritize(SharedScheduler& shared, const json::value& arguments) {
  constexpr int kHighestScore = 10;
  const std::string uid = AsString(At(arguments, {"Pod", "metadata", "uid"}));
  const std::string favourite = shared.Lock()->Prioritize(uid);
  // Graded scores would drown in kube-scheduler's own, and undo binpack.
  json::array scores;
  if (!favourite.empty()) scores.push_back({{"Host", favourite}, {"Score", kHighestScore}});
  return scores;
}

json::value AnswerPreempt(SharedScheduler& shared, const json::value& arguments) {
  constexpr const char* kProposals = "NodeNameToMetaVictims";
  const ClusterPod pod = ReadClusterPod(At(arguments, {"Pod"}));
  std::vector<Proposal> proposals;
  for (const auto& [node, victims] : AsObject(At(arguments, {kProposals}))) {
    proposals.push_back(
        {std::string(node), {}, AsInteger(At(victims, {"NumPDBViolations"})).value_or(0)});
    for (const json::value& victim : AsArray(At(victims, {"Pods"})))
      proposals.back().victims.push_back(AsString(At(victim, {"UID"})));
  }
  const auto scheduler = shared.Lock();
  const std::string chosen = scheduler->leading() ? scheduler->Preempt(pod, proposals) : "";
  json::object kept;
  if (!chosen.empty()) kept[chosen] = At(arguments, {kProposals, chosen});
  return json::object{{kProposals, std::move(kept)}};
}

}  // namespace

std::vector<http::Route> ExtenderRoutes(SharedScheduler& scheduler) {
  return {http::JsonRoute("/filter", std::bind_front(AnswerFilter, std::ref(scheduler))),
          http::JsonRoute("/prioritize", std::bind_front(AnswerPrioritize, std::ref(scheduler))),
          http::JsonRoute("/preempt", std::bind_front(AnswerPreempt, std::ref(scheduler)))};
}

}  // namespace amvgpu
