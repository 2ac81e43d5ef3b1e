#include "scheduler/quota/account.h"

#include <algorithm>

namespace amvgpu {
namespace {

std::int64_t AtLeastZero(std::int64_t amount) { return std::max<std::int64_t>(0, amount); }

}  // namespace

std::int64_t Account::Ceiling() const {
  if (parent == nullptr) return subtree_quota;
  const std::int64_t all = guaranteed() + parent->Ceiling();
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
  std::int64_t amount = sign * charge.amount;
  for (const Account* account = charge.account; account != nullptr && amount != 0;
       account = account->parent) {
    Entry& entry = Edit(*account);
    if (stays && account == charge.account) entry.staying += amount;
    const std::int64_t excess = entry.used - account->guaranteed();
    entry.used += amount;
    amount = AtLeastZero(excess + amount) - AtLeastZero(excess);
  }
}

void QuotaUsage::Withhold(const Charge& charge) {
  Edit(*charge.account->parent).withheld += charge.amount;
}

void QuotaUsage::ClearWithheld() {
  for (auto& [account, entry] : entries_) entry.withheld = 0;
}

std::int64_t QuotaUsage::Unused(const Account& account) const {
  const std::int64_t below_ceiling = account.Ceiling() - Used(account);
  if (account.parent == nullptr) return below_ceiling;
  return std::min(AtLeastZero(account.guaranteed() - Used(account)) + Unused(*account.parent),
                  below_ceiling);
}

std::int64_t QuotaUsage::Available(const Account& account) const {
  const std::int64_t used = Used(account);
  const std::int64_t unused = AtLeastZero(account.guaranteed() - used) + Unused(*account.parent);
  const std::int64_t by_borrowing =
      std::min(unused - EntryOf(*account.parent).withheld, account.Ceiling() - used);
  const std::int64_t within_quota = std::min(unused, account.quota.nominal - used);
  return AtLeastZero(std::max(by_borrowing, within_quota));
}

}  // namespace amvgpu
