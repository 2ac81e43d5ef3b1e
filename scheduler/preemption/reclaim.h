// Kueue's rules for whom a workload under a quota may pre-empt.
#pragma once

#include <vector>

#include "scheduler/preemption/victims.h"

namespace amvgpu {

// One way for one workload to get what it lacks. It refers to `needs`, which must outlive it.
class Reclaim final : public VictimPolicy {
 public:
  // The ways to get missing quota, in the order to try them.
  static std::vector<Reclaim> ForQuota(const Simulation& simulation, const Workload& workload,
                                       const std::vector<Charge>& needs);
  // The same for missing devices, whether or not quota is free.
  static std::vector<Reclaim> ForDevices(const Simulation& simulation, const Workload& workload,
                                         const std::vector<Charge>& needs);

  bool Allows(const Simulation& simulation, const Workload& victim, const NodeInfo& node,
              const Search& search) const override;
  bool QuotaFits(const Simulation& simulation) const;

  // Removes victims in Kueue's order until the quota fits, and returns whether it does.
  bool RemoveUntilQuotaFits(Simulation& simulation) const;

 private:
  using Accounts = std::vector<const Account*>;

  // `missing` are those of `needs` that it lacks. A strict way ends within the nominal quota, and
  // only such a way may take from other queues, apart from borrowWithinCohort.
  Reclaim(const Workload& workload, const std::vector<Charge>& needs, Accounts missing, bool strict)
      : workload_(&workload), needs_(&needs), missing_(std::move(missing)), strict_(strict) {}

  std::vector<const Workload*> Candidates(const Simulation& simulation,
                                          const Accounts& missing) const;
  bool MayTakeFrom(const Simulation& simulation, const Workload& victim,
                   const Accounts& missing) const;

  const Workload* workload_;
  const std::vector<Charge>* needs_;
  Accounts missing_;
  bool strict_;
};

bool WouldBorrow(const QuotaUsage& usage, const std::vector<Charge>& needs);

}  // namespace amvgpu
