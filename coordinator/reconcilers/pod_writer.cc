#include "coordinator/reconcilers/pod_writer.h"

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "coordinator/reconcilers/suspension.h"
#include "scheduler/fit/explain.h"

namespace amvgpu {
namespace {

constexpr int kThreads = 8;

json::object ConditionJson(const char* type, bool status, const Condition& condition, Time now) {
  return {{"type", type},
          {"status", status ? "True" : "False"},
          {"reason", condition.reason},
          {"message", condition.message},
          {"lastTransitionTime", FormatTime(now)}};
}

// With the UID, a patch fails on a newer pod of the same name.
json::value StatusPatch(const Write& write, json::object status) {
  return {{"metadata", json::object{{"uid", write.uid}}}, {"status", std::move(status)}};
}

// A patch replaces the list of tolerations, so it must repeat the pod's own.
Status AddFlavors(kube::Client& client, const PodName& pod, const std::vector<Flavor>& flavors,
                  json::object& spec) {
  Labels selector;
  std::vector<Toleration> wanted;
  for (const Flavor& flavor : flavors) {
    selector.insert(flavor.node_labels.begin(), flavor.node_labels.end());
    wanted.insert(wanted.end(), flavor.tolerations.begin(), flavor.tolerations.end());
  }
  if (!selector.empty()) spec["nodeSelector"] = kube::ToJsonObject(selector);
  if (wanted.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const json::value object, client.Get(kube::PodPath(pod), kube::Soon()));
  json::array tolerations = AsArray(At(object, {"spec", "tolerations"}));
  for (const Toleration& toleration : wanted) {
    if (Contains(ReadTolerations(tolerations), toleration)) continue;
    const auto& [key, value, effect] = toleration.taint;
    tolerations.push_back({{"key", key},
                           {"value", value},
                           {"effect", effect},
                           {"operator", toleration.any_value ? "Exists" : "Equal"}});
  }
  spec["tolerations"] = std::move(tolerations);
  return OkStatus();
}

const char* EventReasonOf(const Evict& evict) {
  if (evict.is_for_fault) return reasons::kEvictedForFault;
  if (evict.is_move) return reasons::kMoved;
  if (evict.is_for_burst) return reasons::kEvictedForBurst;
  return evict.is_final ? reasons::kTimeLimitExceeded : reasons::kPreempted;
}

// The API server answers 429 if a budget allows no disruption, and 500 if the pod has two budgets.
// Both codes have other causes too, so only its words tell.
bool IsRefusalByBudget(const Status& status) {
  const std::string message = ToLower(Message(status));
  return message.find("disruption budget") != std::string::npos ||
         message.find("poddisruptionbudget") != std::string::npos;
}

}  // namespace

PodWriter::PodWriter(kube::Client& client, kube::Events& events, SharedScheduler& scheduler,
                     const Leadership& leadership)
    : client_(client), events_(events), scheduler_(scheduler), leadership_(leadership) {
  threads_.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) WriteNext(stop);
    });
  }
}

void PodWriter::WriteNext(const std::stop_token& stop) {
  std::optional<Write> write;
  {
    auto scheduler = scheduler_.Lock();
    scheduler.AwaitWrites(stop);
    if (scheduler->leading() && !stop.stop_requested()) write = scheduler->TakeWrite();
  }
  if (!write) return;
  const Answer answer =
      leadership_.MayWrite()
          ? std::visit([&](const auto& what) { return Perform(*write, what); }, write->what)
          : Unavailable("the Lease has lapsed");
  StatusOr<std::optional<ClusterPod>> result = std::optional<ClusterPod>();
  if (!answer.ok()) {
    result = answer.status();
    if (answer.status().code() != StatusCode::kNotFound)
      log::Warning("cannot update {}: {}", write->pod.Text(), Message(answer.status()));
  } else if (!answer->is_null()) {
    result = ReadClusterPod(*answer);
  }
  scheduler_.Lock()->FinishWrite(*write, result);
}

PodWriter::Answer PodWriter::Perform(const Write& write, const WriteReservation& reservation) {
  json::object annotations = {{names::kHold, reservation.annotation.empty()
                                                 ? json::value()
                                                 : json::value(reservation.annotation)}};
  if (reservation.wake) annotations[names::kWokenAt] = std::to_string(write.taken_at);
  json::object patch = {
      {"metadata", {{"uid", write.uid}, {"annotations", std::move(annotations)}}}};
  if (reservation.lift_gate) {
    json::object& spec = patch["spec"].emplace_object();
    spec["schedulingGates"].emplace_array().push_back(
        {{"$patch", "delete"}, {"name", names::kGate}});
    RETURN_IF_ERROR(AddFlavors(client_, write.pod, reservation.flavors, spec));
  }
  log::Debug("{}: hold {}", write.pod.Text(), reservation.annotation);
  return client_.StrategicPatch(kube::PodPath(write.pod), patch, kube::Soon());
}

PodWriter::Answer PodWriter::Perform(const Write& write, const WriteCondition& condition) {
  const auto& [wanted, numbers, is_ensured] = condition.explanation;
  const bool admitted = wanted.reason == reasons::kAdmitted;
  json::array conditions;
  conditions.push_back(ConditionJson(names::kAdmitted, admitted, wanted, write.taken_at));
  json::object status;
  if (condition.gated) {
    // People and programs look here for why a pod is Pending. Its reason stays SchedulingGated.
    conditions.push_back(
        {{"type", "PodScheduled"}, {"status", "False"}, {"message", wanted.message}});
    status["nominatedNodeName"] = condition.nominated_node;
  }
  status["conditions"] = std::move(conditions);
  ASSIGN_OR_RETURN(json::value pod,
                   client_.StrategicPatch(kube::PodPath(write.pod) + "/status",
                                          StatusPatch(write, std::move(status)), kube::Soon()));
  if (condition.gated) events_.WarnPod(write.pod, write.uid, "FailedScheduling", wanted.message);
  if (!numbers.empty()) events_.WarnPod(write.pod, write.uid, reasons::kFilteringFailed, numbers);
  return pod;
}

PodWriter::Answer PodWriter::Perform(const Write& write, const Evict& evict) {
  const Status suspended =
      evict.owner ? Suspend(client_, events_, *evict.owner, {EventReasonOf(evict), evict.message},
                            !evict.is_final, evict.executed_seconds)
                  : Error(StatusCode::kNotFound, "no owner");
  RETURN_IF_ERROR(suspended.code() == StatusCode::kNotFound ? EvictPod(write, evict) : suspended);
  events_.WarnPod(write.pod, write.uid, EventReasonOf(evict), evict.message);
  return json::value();
}

Status PodWriter::EvictPod(const Write& write, const Evict& evict) {
  const std::string path = kube::PodPath(write.pod);
  const json::object only_this_pod = {{"preconditions", json::object{{"uid", write.uid}}}};
  const auto evict_pod = [&](const char* query) {
    return client_.CreateOnce(path + "/eviction" + query, kube::EvictionOf(write.pod, write.uid),
                              kube::Soon());
  };
  // A Job counts only the pods that have its finalizer, and a pre-emption is not the pod's failure.
  // But a pod that stays must keep it, or its success would not count either.
  const bool forgives = evict.is_of_job && !evict.is_final;
  const auto may_go = [&](const Status& it) {
    return it.ok() || (IsRefusalByBudget(it) && evict.overrides_budget);
  };
  Status status = evict_pod(forgives ? "?dryRun=All" : "");
  if (forgives && may_go(status)) {
    const json::object metadata = {
        {"uid", write.uid},
        {"$deleteFromPrimitiveList/finalizers", ToJsonArray({"batch.kubernetes.io/job-tracking"})}};
    RETURN_IF_ERROR(
        client_.StrategicPatch(path, json::object{{"metadata", metadata}}, kube::Soon()).status());
    status = evict_pod("");
  }
  if (!IsRefusalByBudget(status)) return status;
  if (!evict.overrides_budget) return Error(StatusCode::kFailedPrecondition, "{}", Message(status));

  // No other victim would do, and the budget would let this one keep the card for ever.
  // kube-scheduler overrides budgets in the same way.
  json::array conditions;
  const char* const reason =
      evict.is_for_fault ? reasons::kEvictedForFault : "PreemptionByScheduler";
  conditions.push_back(
      ConditionJson("DisruptionTarget", true, {reason, evict.message}, write.taken_at));
  RETURN_IF_ERROR(client_
                      .StrategicPatch(path + "/status",
                                      StatusPatch(write, {{"conditions", std::move(conditions)}}),
                                      kube::Soon())
                      .status());
  return client_.Delete(path, only_this_pod, kube::Soon());
}

PodWriter::Answer PodWriter::Perform(const Write& write, const CutGracePeriod& cut) {
  RETURN_IF_ERROR(client_.Delete(
      kube::PodPath(write.pod),
      {{"gracePeriodSeconds", cut.seconds}, {"preconditions", json::object{{"uid", write.uid}}}},
      kube::Soon()));
  return json::value();
}

PodWriter::Answer PodWriter::Perform(const Write& write, const EndGracePeriod& /*end*/) {
  return client_.MergePatch(kube::PodPath(write.pod),
                            kube::MetadataPatch({{names::kGraceOver, write.uid}}, write.uid),
                            kube::Soon());
}

PodWriter::Answer PodWriter::Perform(const Write& write, const Warn& warn) {
  const auto& [reason, message] = warn.what;
  if (reason == reasons::kPreempting) {
    events_.Tell({"v1", "Pod", write.pod, write.uid}, kube::Events::Tone::kNormal, reason, message);
    return json::value();
  }
  events_.WarnPod(write.pod, write.uid, reason, message);
  if (const std::optional<ObjectKey>& owner = warn.owner)
    events_.Warn({FindOwnerKind(owner->kind)->api_version,
                  owner->kind,
                  {owner->ns, owner->name},
                  warn.owner_uid},
                 reason, message);
  return json::value();
}

// A Job's finalizer stays, so the Job counts the failure exactly as it would have.
PodWriter::Answer PodWriter::Perform(const Write& write, const DeleteRejected& /*deletion*/) {
  RETURN_IF_ERROR(client_.Delete(kube::PodPath(write.pod),
                                 json::object{{"preconditions", json::object{{"uid", write.uid}}}},
                                 kube::Soon()));
  log::Info("deleted {}, which kubelet had rejected", write.pod.Text());
  return json::value();
}

// It may book a slice's growth. So, like a Binding, it must land before another replica can lead.
PodWriter::Answer PodWriter::Perform(const Write& write, const Annotate& annotate) {
  return client_.MergePatch(fmt::format("{}?timeout={}ms", kube::PodPath(write.pod), kBindTimeout),
                            kube::AnnotationChanges(annotate.annotations, write.uid),
                            After(Duration(kBindTimeout)));
}

PodWriter::Answer PodWriter::Perform(const Write& write, const ReadBack& /*read_back*/) {
  return client_.Get(kube::PodPath(write.pod), kube::Soon());
}

}  // namespace amvgpu
