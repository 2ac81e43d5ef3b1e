#include "scheduler/cache/fair_share.h"

#include <algorithm>
#include <cmath>

namespace amvgpu {
namespace {

// Projects lend each other the real cluster, and ClusterQueues their quotas.
double LendableOf(const Cache& cache, const QuotaNode& node, const Account& account,
                  bool of_projects) {
  std::int64_t total = 0;
  if (!of_projects) {
    const QuotaNode* root = &node;
    while (root->cohort != nullptr) root = root->cohort;
    for (const Account& it : root->accounts) {
      const Account* const own = FindBy(node.cohort->accounts, &Account::root, &it);
      if (it.resource == account.resource)
        total += own == nullptr ? it.subtree_quota : own->Ceiling();
    }
  } else if (account.is_gpu()) {
    for (const Capacity::Kind& kind : cache.capacity().kinds) total += kind.share;
  } else if (const std::int64_t* const amount =
                 Find(cache.capacity().resources, account.resource)) {
    total = *amount;
  }
  return static_cast<double>(total);
}

double BorrowedFraction(const Cache& cache, const QuotaUsage& usage, const Queue& queue, int height,
                        const std::vector<Charge>& more) {
  const QuotaNode& node = *queue.path[height];
  const auto borrowed = [&](const Account& account) {
    std::int64_t use = usage.Staying(account);
    for (const Charge& charge : more) {
      if (charge.account->root == account.root) use += usage.Reaching(charge, height);
    }
    return account.quota.is_unset || account.Ensures(use) ? 0 : use - account.subtree_quota;
  };
  double largest = 0;
  for (const Account& account : node.accounts) {
    if (borrowed(account) == 0) continue;
    std::int64_t in_all_flavors = 0;
    for (const Account& twin : node.accounts)
      in_all_flavors += twin.resource == account.resource ? borrowed(twin) : 0;
    const double lendable = LendableOf(cache, node, account, queue.source != Queue::Source::kKueue);
    if (lendable > 0) largest = std::max(largest, static_cast<double>(in_all_flavors) / lendable);
  }
  return largest;
}

}  // namespace

FairShare FairShareOf(const Cache& cache, const QuotaUsage& usage, const Queue& queue, int height,
                      const std::vector<Charge>& more) {
  // With a weight of 0, any borrowing is more than all others'.
  constexpr double kLeastWeight = 1e-18;
  const QuotaNode& node = *queue.path[height];
  const double weight = std::max(node.weight, kLeastWeight);
  const double present = BorrowedFraction(cache, usage, queue, height, more);
  const double* const past = Find(cache.past_use().fractions, node.key);
  // As floats, shares that are equal but for rounding compare as equal.
  return {static_cast<float>(present / weight),
          static_cast<float>((present + (past == nullptr ? 0 : *past)) / weight)};
}

PastUse PastUseUntilNow(const Cache& cache) {
  constexpr double kNegligible = 1e-6;
  const Settings& settings = cache.settings();
  const PastUse& before = cache.past_use();
  if (!settings.fair_sharing || settings.half_life_seconds == 0) return {};
  const Time elapsed = before.time == 0 ? 0 : std::max<Time>(0, cache.now() - before.time);
  const double kept =
      std::exp2(-static_cast<double>(elapsed) / (1000.0 * settings.half_life_seconds));
  PastUse use{cache.now()};
  for (const Queue& queue : cache.quotas().all) {
    for (int height = 0; queue.path[height] != queue.root; ++height) {
      const std::string& key = queue.path[height]->key;
      if (use.fractions.contains(key)) break;
      const double* const past = Find(before.fractions, key);
      const double present = BorrowedFraction(cache, cache.quota_usage(), queue, height, {});
      const double mean = (past == nullptr ? 0 : *past) * kept + present * (1 - kept);
      if (mean > kNegligible || present > 0) use.fractions[key] = mean;
    }
  }
  return use;
}

}  // namespace amvgpu
