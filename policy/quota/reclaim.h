// Kueue's rules for whom a workload may pre-empt.
#pragma once

#include <vector>

#include "policy/quota/queue.h"
#include "policy/victims.h"

namespace amvgpu {

// One way for one workload to get what it lacks.
class Reclaim {
 public:
  // `missing` are those of `needs` that it lacks. A strict way ends within the nominal quota, and
  // only such a way may take from other queues, apart from borrowWithinCohort.
  Reclaim(const Workload& workload, const std::vector<Charge>& needs,
          std::vector<const Account*> missing, bool strict, Time now);

  // The ways to get missing quota, in the order to try them.
  static std::vector<Reclaim> ForQuota(const Workload& workload, const std::vector<Charge>& needs,
                                       Time now);
  // The same for missing cards, whether or not quota is free.
  static std::vector<Reclaim> ForCards(const Workload& workload, const std::vector<Charge>& needs,
                                       Time now);

  // `short_on_node` names what the victim's node lacks beside cards, which then is missing too.
  bool Allows(const Workload& victim, const std::vector<const char*>& short_on_node = {}) const;
  bool QuotaFits() const;

  // Lifts candidates in Kueue's order until the quota fits, and returns whether it does.
  bool LiftUntilQuotaFits(Trial& trial) const;

 private:
  std::vector<Workload*> Candidates(const std::vector<const Account*>& missing) const;
  bool Allows(const Workload& victim, const std::vector<const Account*>& missing) const;

  const Workload* workload_;
  const std::vector<Charge>* needs_;
  std::vector<const Account*> missing_;
  bool strict_;
  Time now_;
};

bool WouldBorrow(const std::vector<Charge>& needs);

}  // namespace amvgpu
