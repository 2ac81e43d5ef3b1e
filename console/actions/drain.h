// Empties cards, as `kubectl drain` empties a node.
#pragma once

#include "console/live/session.h"

namespace amvgpu::console {

struct DrainOrder {
  std::string node;
  std::vector<std::string> cards;  // as FindCards takes them
  bool force = false;              // also evict pods that no controller replaces
  bool dry_run = false;
  Deadline deadline;
  std::function<void(const std::string&)> tell;
};

// Cordons the cards, and evicts their pods within their disruption budgets. It returns once they
// have gone, or with an error that lists those that remain. The session must be kept current.
Status Drain(Session& session, const DrainOrder& order);

}  // namespace amvgpu::console
