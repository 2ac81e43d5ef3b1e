#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/owner.h"
#include "console/manifests/manifests.h"
#include "console/plan/planner.h"

namespace amvgpu::console {

// The objects of a plan. It does for them what Kubernetes' admission and controllers would.
class ObjectStore {
 public:
  explicit ObjectStore(Settings settings) : planner_(std::move(settings)) {}

  // Creates or replaces the objects, and lets decisions settle.
  Status Step(std::vector<Manifest> manifests, std::vector<std::string>& warnings);

  const Planner& planner() const { return planner_; }

 private:
  using OwnerKey = std::pair<std::string, OwnerName>;  // with its namespace

  struct PodEntry {
    PlannedPod* planned = nullptr;
    std::string place;
    json::value written;   // what the file said; null for a pod that an owner made
    json::value awaiting;  // the pod as it was created, while it waits for its claims
  };

  struct OwnerEntry {
    std::vector<PodName> given;                        // in the files, with an owner reference
    std::map<std::string, std::vector<PodName>> made;  // by pod set
    Manifest manifest;
    bool is_as_created = false;  // no later file has replaced it
  };

  Status ApplySetting(const Manifest& manifest);
  Status ApplyNode(const Manifest& manifest);
  Status ApplyPod(const Manifest& manifest);
  Status ApplyOwner(const Manifest& manifest);
  Status MakePods(const OwnerKey& key, OwnerEntry& owner);
  Status MakeDaemons(const OwnerKey& key, OwnerEntry& owner);
  Status CreatePod(const json::value& object, const std::string& place);
  Status RetryPodsThatAwaitClaims();
  Status ResolvePriority(const json::value& spec, ClusterPod& pod) const;
  // Those that have succeeded, or else those that have not ended.
  std::int64_t CountPods(const std::vector<PodName>& pods, bool succeeded) const;
  std::int64_t CountSucceeded(OwnerEntry& owner) const;
  void EndPods(std::vector<PodName>& pods, PlannedPod::State state);
  void Warn(const std::string& place, const std::string& warning);

  Planner planner_;
  std::map<std::string, json::value> priority_classes_;
  std::map<std::string, std::string> project_places_;  // by name

  std::map<PodName, PodEntry> pods_;
  std::map<OwnerKey, OwnerEntry> owners_;
  std::vector<std::string> warnings_;
  std::set<std::string> warned_;
  int generated_names_ = 0;
};

}  // namespace amvgpu::console
