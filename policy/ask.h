// All that a pod needs of a node.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "model/cluster_objects.h"

namespace amvgpu {

struct Ask {
  Demand demand;
  std::string flaw;        // why the pod can never be placed as it is written
  std::int64_t slots = 0;  // the amd.com/gpu that kubelet counts
  Resources requests;
  Room room;
  NodeRules rules;
  Leanings leanings;

  bool operator==(const Ask&) const = default;
  bool wants_cards() const { return slots > 0; }
};

Ask ReadAsk(const ClusterPod& pod, const PlacementDefaults& defaults);

// Gives equal asks one address. That saves memory, and lets one pod's answer stand for its twins.
class AskPool {
 public:
  std::shared_ptr<const Ask> Share(Ask ask);
  void ForgetUnused();

 private:
  std::unordered_multimap<size_t, std::shared_ptr<const Ask>> asks_;
};

}  // namespace amvgpu
