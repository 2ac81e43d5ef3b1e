#pragma once

#include <thread>
#include <vector>

#include "coordinator/core/leadership.h"
#include "kube/events.h"
#include "policy/writes.h"

namespace amvgpu {

// Carries out the writes that policy/ asks for, several at a time.
class Writer {
 public:
  Writer(kube::Client& client, kube::Events& events, SharedCluster& cluster,
         const Leadership& leadership);

 private:
  // The pod as it is afterwards, or null.
  using Answer = StatusOr<json::value>;

  void WriteNext(const std::stop_token& stop);
  Answer Perform(const Write& write, const WriteReservation& hold);
  Answer Perform(const Write& write, const WriteCondition& condition);
  Answer Perform(const Write& write, const Evict& evict);
  Answer Perform(const Write& write, const CutGracePeriod& hurry);
  Answer Perform(const Write& write, const ReadBack& read_back);
  Status EvictPod(const Write& write, const Evict& evict);

  kube::Client& client_;
  kube::Events& events_;
  SharedCluster& cluster_;
  const Leadership& leadership_;
  std::vector<std::jthread> threads_;
};

}  // namespace amvgpu
