#include "tests/unit/scheduler/scenario.h"

#include "api/names.h"
#include "api/registration.h"
#include "base/text.h"
#include "console/plan/object_store.h"

namespace amvgpu {
namespace {

json::object MetadataOf(const std::string& name) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return {{"name", name}};
  return {{"namespace", name.substr(0, slash)}, {"name", name.substr(slash + 1)}};
}

std::string StateOf(const console::PlannedPod& planned, const Cache& cache) {
  using State = console::PlannedPod::State;
  const std::string start = planned.preemptions > 0 ? "evicted, " : "";
  if (planned.state == State::kRunning) return start + "on " + planned.pod.node;
  const PodInfo* const pod = cache.FindPod(planned.pod.uid);
  if (pod == nullptr || pod->scheduling->explanation == nullptr) return start + planned.reason;
  return start + pod->scheduling->explanation->condition.reason;
}

}  // namespace

json::value NodeOf(const std::string& name, int cards, const json::object& labels) {
  std::vector<Gpu> gpus;
  gpus.reserve(cards);
  for (int i = 0; i < cards; ++i) gpus.push_back(Mi300x(i));
  const json::object annotations = {
      {names::kRegistration, EncodeDevices(RegisteredDevices(Offering(gpus)))}};
  return {{"kind", "Node"},
          {"metadata", {{"name", name}, {"labels", labels}, {"annotations", annotations}}},
          {"status", json::object{{"allocatable", json::object{{"cpu", "16"}}}}}};
}

json::value ObjectOf(const std::string& kind, const std::string& name, const std::string& spec) {
  return {{"kind", kind}, {"metadata", MetadataOf(name)}, {"spec", ParseJson(spec).value()}};
}

json::value ProjectOf(const std::string& name, const std::string& gpus, const std::string& more) {
  return ObjectOf(
      "Project", name,
      fmt::format(R"({{"quota": {{"gpus": "{}"}}{}{}}})", gpus, more.empty() ? "" : ",", more));
}

std::vector<json::value> QueueOf(const std::string& name,
                                 const std::vector<std::pair<std::string, int>>& quotas,
                                 const std::string& more) {
  std::vector<std::string> flavors;
  flavors.reserve(quotas.size());
  for (const auto& [flavor, gpus] : quotas)
    flavors.push_back(fmt::format(
        R"({{"name": "{}", "resources": [{{"name": "amd.com/gpu", "nominalQuota": {}}}]}})", flavor,
        gpus));
  return {
      ObjectOf("ClusterQueue", name,
               fmt::format(R"({{"cohortName": "all", "namespaceSelector": {{}}, "resourceGroups":
                       [{{"coveredResources": ["amd.com/gpu"], "flavors": [{}]}}]{}{}}})",
                           Join(flavors, ","), more.empty() ? "" : ",", more)),
      ObjectOf("LocalQueue", name + "/default", fmt::format(R"({{"clusterQueue": "{}"}})", name))};
}

std::vector<json::value> Copies(int count, const json::value& pod) {
  std::vector<json::value> pods(count, pod);
  for (int i = 0; i < count; ++i)
    pods[i].at("metadata").at("name").as_string() += std::to_string(i);
  return pods;
}

json::value Marked(json::value object, const char* where, const std::string& key,
                   const std::string& value) {
  json::object marks = AsObject(At(object, {"metadata", where}));
  marks[key] = value;
  object.at("metadata").as_object()[where] = std::move(marks);
  return object;
}

PodOf& PodOf::Limit(const std::string& resource, const std::string& amount) {
  limits_[resource] = amount;
  return *this;
}

PodOf& PodOf::Spec(const std::string& key, json::value value) {
  spec_[key] = std::move(value);
  return *this;
}

PodOf& PodOf::Label(const std::string& key, const std::string& value) {
  labels_[key] = value;
  return *this;
}

PodOf& PodOf::Annotation(const std::string& key, const std::string& value) {
  annotations_[key] = value;
  return *this;
}

PodOf& PodOf::Group(const std::string& name, int size) {
  return Label(names::kGroupName, name).Annotation(names::kGroupSize, std::to_string(size));
}

PodOf& PodOf::Created(const std::string& time) {
  created_ = "2026-01-01T" + time + "Z";
  return *this;
}

json::object PodOf::Metadata() const {
  json::object metadata = MetadataOf(name_);
  metadata["labels"] = labels_;
  metadata["annotations"] = annotations_;
  if (!created_.empty()) metadata["creationTimestamp"] = created_;
  return metadata;
}

json::object PodOf::PodSpec() const {
  json::object limits = limits_;
  if (percent_ < 100) limits[names::kGpuMemoryPercent] = limits[names::kGpuCores] = percent_;
  json::object spec = spec_;
  spec["containers"].emplace_array().push_back(
      {{"name", "main"}, {"resources", json::object{{"limits", limits}}}});
  return spec;
}

PodOf::operator json::value() const {
  return {{"kind", "Pod"}, {"metadata", Metadata()}, {"spec", PodSpec()}};
}

json::value PodOf::Succeeded() const {
  return {
      {"kind", "Pod"}, {"metadata", Metadata()}, {"status", json::object{{"phase", "Succeeded"}}}};
}

json::value PodOf::Job(int parallelism, const json::object& more_spec) const {
  json::object spec = more_spec;
  spec["parallelism"] = parallelism;
  spec["template"] = json::object{{"spec", PodSpec()}};
  return {{"kind", "Job"}, {"metadata", Metadata()}, {"spec", spec}};
}

void ExpectOutcomeOf(const Scenario& scenario) {
  console::ObjectStore store(SettingsInArguments(scenario.flags));
  for (const std::vector<json::value>& step : scenario.steps) {
    std::vector<console::Manifest> manifests;
    manifests.reserve(step.size());
    for (const json::value& object : step)
      manifests.push_back({.kind = AsString(At(object, {"kind"})), .object = object});
    std::vector<std::string> warnings;
    ASSERT_EQ(Outcome(store.Step(std::move(manifests), warnings)), "ok");
    ASSERT_EQ(Outcome(store.planner().cache().CheckInvariants()), "ok");
  }
  std::map<std::string, std::string> outcome;
  for (const console::PlannedPod& planned : store.planner().pods()) {
    const std::string& name = planned.pod.name.name;
    if (planned.state >= console::PlannedPod::State::kFinished) continue;
    const std::string state = StateOf(planned, store.planner().cache());
    if (!state.starts_with("on ") || scenario.expected.contains(name)) outcome[name] = state;
  }
  EXPECT_EQ(outcome, scenario.expected);
}

TEST_P(Scenarios, EndAsTheirNamesSay) { ExpectOutcomeOf(GetParam()); }

}  // namespace amvgpu
