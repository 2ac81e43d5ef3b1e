// A leading scheduler, with an API server that stores its writes and a kube-scheduler that binds
// where room is reserved. Unlike a plan it plays no node and no controller, so a test can stop
// between any two steps.
#pragma once

#include "scheduler/scheduler.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {

class LiveCluster {
 public:
  explicit LiveCluster(const std::vector<json::value>& objects, Settings settings = {});

  Scheduler& scheduler() { return scheduler_; }
  const Cache& cache() const { return scheduler_.cache(); }

  // Each of these lets decisions and writes settle, and checks the cache's invariants. Pods are
  // known by their names, which are also their UIDs.
  void Create(json::value object);
  void Annotate(const std::string& pod, const std::string& key, const std::string& value);
  void Remove(const std::string& pod);
  void Pass(Time time);
  void ChangeLeader();

  Pod Stored(const std::string& pod) const { return ReadPod(pods_.at(pod)); }
  // Its cards, or else why it waits.
  std::string PlaceOf(const std::string& pod) const;

  std::vector<std::string> evicted;  // such pods stay until they are removed
  std::vector<std::string> events;   // each as "POD Reason: message"
  Status failure_of_annotations;

 private:
  void Tell(const json::value& object);
  WriteResult CarryOut(const Write& write);
  void Settle();

  Scheduler scheduler_;
  std::vector<json::value> others_;
  std::map<std::string, json::value> pods_;
  std::uint64_t version_ = 0;
};

// The pod, as one of a StatefulSet of this name.
json::value OwnedBy(const std::string& owner, json::value pod);

}  // namespace amvgpu
