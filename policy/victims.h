// Whom to evict so that a pod fits a node.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "policy/fit.h"

namespace amvgpu {

// How long after it should have gone we stop counting on a pod's leaving.
inline constexpr Time kPatience = 60'000;

bool IsLeaving(const PodInfo& tenant, Time now);
bool IsLeaving(const Workload& workload, Time now);

// False if one of its pods must stay, or is stuck.
bool CanLeave(const Workload& workload, Time now);

// Of a set of victims. The least has none from the pre-emptor's own queue, then the lowest top
// priority, the fewest pods, and the most recently admitted. Pods that are leaving add nothing.
struct PreemptionCost {
  bool hits_own = false;
  std::int64_t top_priority = std::numeric_limits<std::int64_t>::min();
  size_t pods = 0;
  EventTime oldest{std::numeric_limits<Time>::max()};

  void Add(const Workload& victim, const Workload& preemptor, Time now);
  bool operator<(const PreemptionCost& other) const;
};

// Takes workloads out of the book for a trial, and puts them back when it ends.
class Trial {
 public:
  explicit Trial(Book& book) : book_(book) {}
  Trial(const Trial&) = delete;
  ~Trial() { Undo(); }

  void Lift(Workload& workload);
  void Undo();

  // Puts back, last lifted first, each workload that `fits` can do without.
  void Minimise(const std::function<bool()>& fits);

  const std::vector<Workload*>& lifted() const { return lifted_; }

 private:
  void Count(Workload& workload, int sign);

  Book& book_;
  std::vector<Workload*> lifted_;
};

struct VictimRules {
  Time now;
  // Asked again before each removal, as earlier ones can change the answer.
  std::function<bool(const Workload&, const NodeInfo&)> allows;
  const std::vector<std::string>& spared_nodes;
  const Workload* preemptor;
};

struct Victims {
  NodeInfo* host;
  std::vector<Workload*> workloads;
};

// The least harmful set after whose leaving the pod fits, with none that could stay. The book is as
// before when it returns.
std::optional<Victims> FindVictims(Book& book, const Search& search, const VictimRules& rules);

}  // namespace amvgpu
