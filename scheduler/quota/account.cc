#include "scheduler/quota/account.h"

#include <algorithm>
#include <utility>

#include "base/collections.h"

namespace amvgpu {
namespace {

std::int64_t AtLeastZero(std::int64_t amount) { return std::max<std::int64_t>(0, amount); }

// What the parent bears of `more`, on top of `before`.
std::int64_t PassedUp(const Account& account, std::int64_t before, std::int64_t more) {
  const std::int64_t excess = before - account.guaranteed();
  return AtLeastZero(excess + more) - AtLeastZero(excess);
}

}  // namespace

std::int64_t Account::Ceiling() const {
  if (parent == nullptr) return subtree_quota;
  std::int64_t all = guaranteed() + parent->Ceiling();
  if (quota.limit) all = std::min(all, *quota.limit + rounding());
  return quota.borrowing_limit ? std::min(all, subtree_quota + *quota.borrowing_limit) : all;
}

QuotaUsage QuotaUsage::Over(const QuotaUsage& base) {
  QuotaUsage usage;
  usage.base_ = &base;
  return usage;
}

QuotaUsage::Entry QuotaUsage::EntryOf(const Account& account) const {
  for (const QuotaUsage* layer = this; layer != nullptr; layer = layer->base_) {
    if (const auto found = layer->entries_.find(&account); found != layer->entries_.end())
      return found->second;
  }
  return {};
}

QuotaUsage::Entry& QuotaUsage::Edit(const Account& account) {
  const auto [entry, is_new] = entries_.try_emplace(&account);
  if (is_new && base_ != nullptr) entry->second = base_->EntryOf(account);
  return entry->second;
}

void QuotaUsage::Add(const Charge& charge, bool stays, int sign) {
  std::int64_t used = sign * charge.amount;
  std::int64_t staying = stays ? used : 0;
  if (!charge.is_preemptible) Edit(*charge.account).not_preemptible += staying;
  for (const Account* account = charge.account; account != nullptr; account = account->parent) {
    Entry& entry = Edit(*account);
    used = PassedUp(*account, std::exchange(entry.used, entry.used + used), used);
    staying = PassedUp(*account, std::exchange(entry.staying, entry.staying + staying), staying);
  }
}

std::int64_t QuotaUsage::Reaching(const Charge& charge, int height) const {
  std::int64_t amount = charge.amount;
  for (const Account* account = charge.account; height > 0; account = account->parent, --height)
    amount = PassedUp(*account, Staying(*account), amount);
  return amount;
}

void QuotaUsage::Withhold(const Charge& charge) {
  Edit(*charge.account->root).withheld += charge.amount;
}

void QuotaUsage::ClearWithheld() {
  for (auto& [account, entry] : entries_) entry.withheld = 0;
}

std::int64_t QuotaUsage::BelowOwnLimit(const Account& account) const {
  if (!account.quota.limit) return kBoundless;
  std::int64_t left = *account.quota.limit + account.rounding();
  for (const Account* twin : account.same_limit) left -= Used(*twin);
  return left;
}

std::int64_t QuotaUsage::BelowLimits(const Account& account) const {
  return AtLeastZero(std::min(BelowOwnLimit(account), account.parent == nullptr
                                                          ? kBoundless
                                                          : BelowLimits(*account.parent)));
}

std::int64_t QuotaUsage::BelowCeiling(const Account& account) const {
  const std::int64_t below = account.Ceiling() - Used(account);
  return account.quota.limit ? std::min(below, BelowOwnLimit(account)) : below;
}

std::int64_t QuotaUsage::Unused(const Account& account) const {
  if (account.parent == nullptr) return BelowCeiling(account);
  return std::min(AtLeastZero(account.guaranteed() - Used(account)) + Unused(*account.parent),
                  BelowCeiling(account));
}

std::int64_t QuotaUsage::Available(const Account& account) const {
  const std::int64_t used = Used(account);
  const std::int64_t unused = AtLeastZero(account.guaranteed() - used) + Unused(*account.parent);
  const std::int64_t by_borrowing = unused - EntryOf(*account.root).withheld;
  const std::int64_t within_quota = std::min(unused, account.quota.nominal - used);
  return AtLeastZero(std::min(std::max(by_borrowing, within_quota), BelowCeiling(account)));
}

const Charge* FindBorrowed(const QuotaUsage& usage, const std::vector<Charge>& needs, int height) {
  const bool has_gpus =
      std::ranges::any_of(needs, [](const Charge& it) { return it.account->is_gpu(); });
  return FindIf(needs, [&](const Charge& need) {
    const Account& account = need.account->Ancestor(height);
    return !(has_gpus && account.quota.is_unset) &&
           usage.Borrows(account, usage.Reaching(need, height));
  });
}

}  // namespace amvgpu
