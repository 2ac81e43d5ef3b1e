// Quota as a tree, with Kueue's arithmetic. There is one tree for each resource of each flavor. Its
// leaves are the queues' accounts, and the nodes above them are their cohorts'.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>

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

  bool is_gpu() const { return measure >= Measure::kSlots; }

  // The part that it lends to nobody.
  std::int64_t guaranteed() const {
    return subtree_quota - quota.lending_limit.value_or(subtree_quota);
  }

  // The most that it could have if the whole tree were idle.
  std::int64_t Ceiling() const;
};

struct Charge {
  const Account* account;
  std::int64_t amount;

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
  std::int64_t Available(const Account& account) const;
  bool Borrows(const Account& account, std::int64_t more = 0) const {
    return Staying(account) + more > account.quota.nominal;
  }

 private:
  struct Entry {
    std::int64_t used = 0;  // for a cohort: what its children use beyond their guaranteed quota
    std::int64_t staying = 0;
    std::int64_t withheld = 0;
  };

  Entry EntryOf(const Account& account) const;
  Entry& Edit(const Account& account);
  // Below 0 when quotas were lowered, or victims are still stopping.
  std::int64_t Unused(const Account& account) const;

  const QuotaUsage* base_ = nullptr;
  absl::flat_hash_map<const Account*, Entry> entries_;
};

}  // namespace amvgpu
