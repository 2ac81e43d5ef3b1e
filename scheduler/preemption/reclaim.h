// Kueue's rules for whom a workload under a quota may pre-empt.
#pragma once

#include <vector>

#include "scheduler/cache/fair_share.h"
#include "scheduler/preemption/victims.h"

namespace amvgpu {

// The reason of an eviction under idleTimeoutSeconds.
inline constexpr const char* kIdleTimeout = "IdleTimeout";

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
  std::optional<std::int64_t> OnlyBelowPriority() const override;
  // For the victim's event.
  Condition WhyEvicted(const Workload& victim, const Simulation& without_victims) const;

  bool takes_only_idle() const { return kind_ == Kind::kIdle; }
  bool QuotaFits(const Simulation& simulation) const;

  // Removes victims in Kueue's order until the quota fits, and returns whether it does.
  bool RemoveUntilQuotaFits(Simulation& simulation) const;

 private:
  using Accounts = std::vector<const Account*>;

  enum class Kind : std::uint8_t {
    kIdle,         // it takes only what is idle past its timeout, as each other kind may too
    kWithinQuota,  // it ends within the quota at `height_`, and takes from borrowers outside that
    kBorrowing,    // it takes only from its own queue, and by borrowWithinCohort
    kFairAfter,    // it takes from borrowers whose shares stay at least as high as its own
    kFairBefore,   // or from those whose shares are higher now, and from its own queue
  };

  // `missing` are those of `needs` that it lacks.
  Reclaim(const Simulation& simulation, const Workload& workload, const std::vector<Charge>& needs,
          Accounts missing, Kind kind, int height = 0);

  // The ways to add between those that stay within the queue's own quota and the borrowing one.
  static void AddWiderWays(const Simulation& simulation, const Workload& workload,
                           const std::vector<Charge>& needs, const Accounts& missing,
                           std::vector<Reclaim>& ways);

  // The way that goes before all others, if it can find any victim.
  static std::vector<Reclaim> ForIdle(const Simulation& simulation, const Workload& workload,
                                      const std::vector<Charge>& needs, const Accounts& missing);

  bool HasTimedOut(const Workload& victim) const;
  bool MayTakeFromOwn(const Simulation& simulation, const Workload& victim) const;
  Accounts EnsuredButHeldBy(const Simulation& simulation, const Workload& victim,
                            const Accounts& missing) const;
  bool IsFair(const Simulation& simulation, const Workload& victim, Branches branches) const;
  std::vector<const Workload*> Candidates(const Simulation& simulation,
                                          const Accounts& missing) const;
  bool MayTakeFrom(const Simulation& simulation, const Workload& victim,
                   const Accounts& missing) const;

  const Workload* workload_;
  const std::vector<Charge>* needs_;
  Accounts missing_;
  Kind kind_;
  int height_;
  bool is_within_quota_;           // before anybody is evicted
  std::vector<FairShare> shares_;  // for the fair kinds: its own by height, with the workload
};

}  // namespace amvgpu
