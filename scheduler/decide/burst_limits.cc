#include "scheduler/decide/burst_limits.h"

#include <algorithm>

#include "base/collections.h"
#include "scheduler/cache/elasticity_rules.h"

namespace amvgpu {
namespace {

bool Bursts(const PodInfo& pod) {
  return (pod.state == PodState::kBinding || pod.state == PodState::kBound) &&
         !pod.footprint.devices.empty() &&
         WhyNeverBursts(pod, pod.workload->assignment()) == nullptr;
}

MiB BelowCeilingsOf(const PodInfo& pod) {
  MiB sum;
  for (const Allocation& allocation : pod.allocations) {
    for (const DeviceShare& share : allocation.shares) {
      const Device* const device = FindBy(pod.node->offer.devices, &Device::id, share.id);
      if (device == nullptr || allocation.role == Role::kInit) continue;
      sum +=
          std::max(CeilingOn(*device, pod.elasticity.max_memory) - MemoryOf(share, device), MiB{});
    }
  }
  return sum;
}

// The account of the pod's queue that counts GPU memory, or null.
const Account* MemoryAccountOf(const PodInfo& pod) {
  const Charge* const charge = FindIf(pod.charges, [](const Charge& it) {
    return it.account->measure == Measure::kMemory || it.account->measure == Measure::kMemoryShare;
  });
  return charge == nullptr ? nullptr : charge->account;
}

// Its own, and those above it that set a limit. All bursters below one of them draw on it.
std::vector<const Account*> LimitingAccountsOf(const PodInfo& pod) {
  std::vector<const Account*> accounts;
  for (const Account* it = MemoryAccountOf(pod); it != nullptr; it = it->parent) {
    if (accounts.empty() || it->quota.limit) accounts.push_back(it);
  }
  return accounts;
}

// One limit covers its owner's accounts in all flavors.
const Account* LimitKeyOf(const Account& account) {
  return account.same_limit.empty() ? &account : account.same_limit.front();
}

MiB LeftInQueue(const QuotaUsage& usage, const PodInfo& pod, const Account& account) {
  if (account.measure == Measure::kMemory) return MiB{usage.Available(account)};
  const std::int64_t share = usage.BelowLimits(account);
  if (share >= kBoundless) return MiB{kBoundless};
  const Device& device = pod.node->offer.devices[pod.footprint.devices.front().device];
  const double cards = static_cast<double>(share) / static_cast<double>(kWholeCard);
  return MiB{
      static_cast<std::int64_t>(cards * static_cast<double>(device.memory.count * device.parts))};
}

}  // namespace

std::map<const PodInfo*, MiB> DecideBurstLimits(const Cache& cache) {
  std::map<const PodInfo*, MiB> limits;
  std::map<std::string_view, int> in_namespace;
  std::map<const Account*, int> under_limit;
  for (const PodInfo* pod : cache.bursters()) {
    if (!Bursts(*pod)) continue;
    limits[pod] = BelowCeilingsOf(*pod);
    ++in_namespace[pod->name.ns];
    for (const Account* account : LimitingAccountsOf(*pod)) ++under_limit[LimitKeyOf(*account)];
  }
  for (auto& [pod, limit] : limits) {
    const Cache::Namespace& ns = cache.NamespaceOf(pod->name.ns);
    if (const auto left = QuotaLeft(ns.quotas, ns.use, pod->requirements->quota_scope).memory)
      limit = std::min(limit, MiB{left->count / in_namespace[pod->name.ns]});
    for (const Account* account : LimitingAccountsOf(*pod))
      limit = std::min(limit, MiB{LeftInQueue(cache.quota_usage(), *pod, *account).count /
                                  under_limit[LimitKeyOf(*account)]});
  }
  return limits;
}

}  // namespace amvgpu
