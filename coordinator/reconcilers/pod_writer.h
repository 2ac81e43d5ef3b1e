#pragma once

#include <thread>
#include <vector>

#include "coordinator/core/leadership.h"
#include "kube/events.h"

namespace amvgpu {

// Carries out the writes that the scheduler asks for, several at a time.
class PodWriter {
 public:
  PodWriter(kube::Client& client, kube::Events& events, SharedScheduler& scheduler,
            const Leadership& leadership);

 private:
  // The pod as it is afterwards, or null.
  using Answer = StatusOr<json::value>;

  void WriteNext(const std::stop_token& stop);
  Answer Perform(const Write& write, const WriteReservation& reservation);
  Answer Perform(const Write& write, const WriteCondition& condition);
  Answer Perform(const Write& write, const Evict& evict);
  Answer Perform(const Write& write, const CutGracePeriod& cut);
  Answer Perform(const Write& write, const EndGracePeriod& end);
  Answer Perform(const Write& write, const Warn& warn);
  Answer Perform(const Write& write, const ReadBack& read_back);
  Answer Perform(const Write& write, const DeleteRejected& deletion);
  Answer Perform(const Write& write, const Annotate& annotate);
  Status EvictPod(const Write& write, const Evict& evict);

  kube::Client& client_;
  kube::Events& events_;
  SharedScheduler& scheduler_;
  const Leadership& leadership_;
  std::vector<std::jthread> threads_;
};

}  // namespace amvgpu
