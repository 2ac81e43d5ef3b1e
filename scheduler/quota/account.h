// Quota as a tree, with Kueue's arithmetic. There is one tree for each resource of each flavor. Its
// leaves are the queues' accounts, and the nodes above them are their cohorts'.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "api/project.h"
#include "api/queues.h"

namespace amvgpu {

// How a pod's cost is found. All but the first two are about GPUs.
enum class Measure : std::uint8_t {
  kRequest,
  kPods,
  kSlots,
  kCores,
  kMemory,
  kMemoryShare,
  kCuShare
};

// A node of the tree. What is used of it is in a QuotaUsage.
struct Account {
  std::string flavor;
  std::string resource;
  Measure measure = Measure::kRequest;
  Quota quota;
  const Account* parent = nullptr;
  std::int64_t subtree_quota = 0;  // its nominal quota, and what its children lend it

  const Account* root = nullptr;           // the same for all accounts of its tree
  std::vector<const Account*> same_limit;  // with quota.limit: its owner's in all flavors

  bool is_gpu() const { return measure >= Measure::kSlots; }

  // The part that it lends to nobody.
  std::int64_t guaranteed() const {
    return std::max<std::int64_t>(0, subtree_quota - quota.lending_limit.value_or(subtree_quota));
  }
  // An excess up to this is too small to be shown, and so it does not count.
  std::int64_t rounding() const {
    return measure >= Measure::kMemoryShare ? kThousandthOfCard / 2 - 1 : 0;
  }
  bool Ensures(std::int64_t amount) const { return amount <= subtree_quota + rounding(); }
  // Itself at height 0, its parent at 1, and so on.
  const Account& Ancestor(int height) const {
    return height == 0 ? *this : parent->Ancestor(height - 1);
  }

  // The most that it could have if the whole tree were idle.
  std::int64_t Ceiling() const;
};

struct Charge {
  const Account* account;
  std::int64_t amount;
  bool is_preemptible = true;

  bool operator==(const Charge&) const = default;
};

// What is used of each account.
class QuotaUsage {
 public:
  QuotaUsage() = default;
  // Starts out as `base`, which must outlive it and is never changed.
  static QuotaUsage Over(const QuotaUsage& base);

  // `stays` is false for a pod that is leaving: it still uses quota, but no longer counts as
  // borrowing, or a second pre-emptor would take from its queue's own quota.
  void Add(const Charge& charge, bool stays, int sign);

  // Keeps this much of the parent's free quota from borrowers, for the head of a StrictFIFO queue.
  void Withhold(const Charge& charge);
  void ClearWithheld();

  std::int64_t Used(const Account& account) const { return EntryOf(account).used; }
  std::int64_t Staying(const Account& account) const { return EntryOf(account).staying; }
  // Of a queue's staying use, that of the workloads that are not preemptible.
  std::int64_t NotPreemptible(const Account& account) const {
    return EntryOf(account).not_preemptible;
  }
  std::int64_t Available(const Account& account) const;
  // What the limits of its Project and of that one's ancestors leave, however much is idle.
  // kBoundless if they set none.
  std::int64_t BelowLimits(const Account& account) const;
  bool Borrows(const Account& account, std::int64_t more = 0) const {
    return !account.Ensures(Staying(account) + more);
  }
  // How much of a further charge, which may be negative, the account at that height would bear.
  std::int64_t Reaching(const Charge& charge, int height) const;

 private:
  struct Entry {
    std::int64_t used = 0;  // for a cohort: what its children use beyond their guaranteed quota
    std::int64_t staying = 0;
    std::int64_t not_preemptible = 0;
    std::int64_t withheld = 0;
  };

  Entry EntryOf(const Account& account) const;
  Entry& Edit(const Account& account);
  std::int64_t BelowOwnLimit(const Account& account) const;
  // What its limits leave, whatever its parent has free.
  std::int64_t BelowCeiling(const Account& account) const;
  // Below 0 when quotas were lowered, or victims are still stopping.
  std::int64_t Unused(const Account& account) const;

  const QuotaUsage* base_ = nullptr;
  absl::flat_hash_map<const Account*, Entry> entries_;
};

// The first of a workload's needs that takes its queue, or its cohort at that height, beyond its
// quota; or null. A GPU workload's use of a resource that its Project leaves unset never does.
const Charge* FindBorrowed(const QuotaUsage& usage, const std::vector<Charge>& needs,
                           int height = 0);

inline bool WouldBorrow(const QuotaUsage& usage, const std::vector<Charge>& needs, int height = 0) {
  return FindBorrowed(usage, needs, height) != nullptr;
}

}  // namespace amvgpu
