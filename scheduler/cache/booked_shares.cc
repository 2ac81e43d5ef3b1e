#include "scheduler/cache/booked_shares.h"

#include <cmath>

#include "scheduler/cache/cost.h"
#include "scheduler/cache/elasticity_rules.h"

namespace amvgpu {

UsageKey UsageKeyOf(const Cache& cache, const std::string& ns, const std::string& model) {
  return {ns, cache.catalog().projects.contains(ns), model};
}

namespace {

// Quota is kept for a queue as a whole, so all pods that an account counts borrow the same part.
double BorrowedFractionOf(const Cache& cache, const PodInfo& pod) {
  if (pod.workload->queue == nullptr) return 1;
  double fraction = 0;
  for (const Charge& charge : pod.charges) {
    const Account& account = *charge.account;
    const std::int64_t used = account.is_gpu() ? cache.quota_usage().Used(account) : 0;
    if (used > 0 && !account.Ensures(used))
      fraction = std::max(
          fraction, static_cast<double>(used - account.subtree_quota) / static_cast<double>(used));
  }
  return fraction;
}

}  // namespace

void BookedShares::Add(const Cache& cache, const NodeInfo& node) {
  static const Account memory{.measure = Measure::kMemoryShare};
  static const Account compute{.measure = Measure::kCuShare};
  for (const PodInfo* pod : node.pods) {
    const Allocation* const first =
        FindIf(pod->allocations, [](const Allocation& it) { return !it.shares.empty(); });
    if (pod->state != PodState::kBound || pod->is_lost || first == nullptr) continue;
    // A booking's own word for the model may be shortened.
    const DeviceShare& share = first->shares.front();
    const Device* const device = FindBy(node.offer.devices, &Device::id, share.id);
    const Cost cost = Cost::Of(*pod, pod->init_done);
    const double borrowed = BorrowedFractionOf(cache, *pod);
    // Of pods that share claims, one holds the booking for all. Its workload is then never idle.
    const bool is_idle = IsKnownIdle(*pod) && (pod->requirements->shared_claims.empty() ||
                                               pod->workload->idleness != Idleness::kBusy);
    const auto add = [&](const Account& account, Shares& shares) {
      const auto amount = static_cast<double>(cost.In(account));
      shares.booked += amount;
      shares.borrowed += amount * borrowed;
      shares.idle += is_idle ? amount : 0;
    };
    Sums& sums =
        sums_[UsageKeyOf(cache, pod->name.ns, device == nullptr ? share.type : device->type)];
    add(memory, sums.memory);
    add(compute, sums.compute);
  }
}

UsageRows BookedShares::Over(Time duration) const {
  const auto micros = [&](double share) {
    return std::llround(share / kWholeCard * static_cast<double>(duration) * 1000);
  };
  UsageRows rows;
  for (const auto& [key, sums] : sums_) {
    const Shares& larger = sums.memory.booked >= sums.compute.booked ? sums.memory : sums.compute;
    rows[key] = {micros(larger.booked), micros(larger.borrowed), micros(larger.idle)};
  }
  return rows;
}

}  // namespace amvgpu
