#include "tests/unit/scheduler/live_cluster.h"

#include "api/names.h"
#include "base/text.h"

namespace amvgpu {
namespace {

json::object& MetadataIn(json::value& object) { return object.at("metadata").as_object(); }

void SetStoredAnnotation(json::value& pod, const std::string& key, const std::string& value) {
  pod = Marked(pod, "annotations", key, value);
  if (value.empty()) MetadataIn(pod)["annotations"].as_object().erase(key);
}

}  // namespace

json::value OwnedBy(const std::string& owner, json::value pod) {
  MetadataIn(pod)["ownerReferences"].emplace_array().push_back(
      {{"apiVersion", "apps/v1"}, {"kind", "StatefulSet"}, {"name", owner}, {"controller", true}});
  return pod;
}

LiveCluster::LiveCluster(const std::vector<json::value>& objects, Settings settings)
    : scheduler_(std::move(settings)) {
  scheduler_.SetTime(1'800'000'000'000);
  scheduler_.StartLeading();
  for (const json::value& object : objects) Create(object);
}

void LiveCluster::Tell(const json::value& object) {
  const std::string kind = AsString(At(object, {"kind"}));
  if (kind == "Node") {
    ClusterNode node = ReadClusterNode(object);
    node.allocatable[names::kGpu] = "100";
    EXPECT_EQ(Outcome(scheduler_.UpdateNode(node)), "ok");
  } else if (kind == "ResourceQuota") {
    scheduler_.UpdateResourceQuota(ReadResourceQuota(object));
  } else if (kind == "Pod") {
    scheduler_.UpdatePod(ReadClusterPod(object));
  } else {
    scheduler_.UpdateObject(kind, object);
  }
}

void LiveCluster::Create(json::value object) {
  const std::string name = AsString(At(object, {"metadata", "name"}));
  const bool is_pod = At(object, {"kind"}) == "Pod";
  MetadataIn(object)["uid"] = is_pod ? name : AsString(At(object, {"kind"})) + name;
  MetadataIn(object).emplace("namespace", "default");
  if (is_pod) {
    MetadataIn(object)["resourceVersion"] = std::to_string(++version_);
    object.at("spec").as_object()["schedulingGates"].emplace_array().push_back(
        json::object{{"name", names::kGate}});
  }
  Tell(is_pod ? pods_[name] = object : others_.emplace_back(object));
  Settle();
}

void LiveCluster::Annotate(const std::string& pod, const std::string& key,
                           const std::string& value) {
  SetStoredAnnotation(pods_.at(pod), key, value);
  MetadataIn(pods_.at(pod))["resourceVersion"] = std::to_string(++version_);
  Tell(pods_.at(pod));
  Settle();
}

void LiveCluster::Remove(const std::string& pod) {
  pods_.erase(pod);
  scheduler_.RemovePod(pod);
  Settle();
}

void LiveCluster::Pass(Time time) {
  scheduler_.SetTime(cache().now() + time);
  scheduler_.Tick();
  Settle();
}

void LiveCluster::ChangeLeader() {
  scheduler_.StopLeading();
  for (const json::value& object : others_) Tell(object);
  for (const auto& [name, pod] : pods_) Tell(pod);
  scheduler_.StartLeading();
  Pass(0);
}

std::string LiveCluster::PlaceOf(const std::string& pod) const {
  const PodInfo& info = *cache().FindPod(pod);
  if (info.state == PodState::kBound) return Join(TargetOf("", info.allocations).devices, ",");
  return info.scheduling->explanation == nullptr ? ""
                                                 : info.scheduling->explanation->condition.reason;
}

WriteResult LiveCluster::CarryOut(const Write& write) {
  json::value& pod = pods_.at(write.uid);
  if (const auto* const warn = std::get_if<Warn>(&write.what))
    events.push_back(fmt::format("{} {}: {}", write.uid, warn->what.reason, warn->what.message));
  if (std::holds_alternative<Evict>(write.what)) {
    evicted.push_back(write.uid);
    MetadataIn(pod)["deletionTimestamp"] = FormatTime(cache().now() + 30'000);
  }
  if (const auto* const annotate = std::get_if<amvgpu::Annotate>(&write.what)) {
    RETURN_IF_ERROR(failure_of_annotations);
    for (const auto& [key, value] : annotate->annotations) SetStoredAnnotation(pod, key, value);
  }
  if (const auto* const condition = std::get_if<WriteCondition>(&write.what)) {
    const auto& [reason, message] = condition->explanation.condition;
    json::object status = AsObject(At(pod, {"status"}));
    status["conditions"].emplace_array().push_back(
        {{"type", names::kAdmitted}, {"reason", reason}, {"message", message}});
    pod.as_object()["status"] = std::move(status);
  }
  if (const auto* const reservation = std::get_if<WriteReservation>(&write.what)) {
    SetStoredAnnotation(pod, names::kHold, reservation->annotation);
    if (const PodInfo& info = *cache().FindPod(write.uid); reservation->lift_gate) {
      SetStoredAnnotation(pod, names::kAllocated, EncodeBooking(info.allocations));
      pod.at("spec").as_object().erase("schedulingGates");
      pod.at("spec").as_object()["nodeName"] = info.node->name;
      pod.as_object()["status"] = json::object{{"phase", "Running"}};
    }
  }
  MetadataIn(pod)["resourceVersion"] = std::to_string(++version_);
  return std::optional(ReadClusterPod(pod));
}

void LiveCluster::Settle() {
  do {
    while (scheduler_.HasWork()) scheduler_.ScheduleOne();
    while (const std::optional<Write> write = scheduler_.TakeWrite())
      scheduler_.FinishWrite(*write, CarryOut(*write));
  } while (scheduler_.HasWork());
  ASSERT_EQ(Outcome(cache().CheckInvariants()), "ok");
}

}  // namespace amvgpu
