#include "coordinator/usage/usage_meter.h"

#include "coordinator/core/pacing.h"
#include "coordinator/usage/usage_records.h"
#include "scheduler/cache/booked_shares.h"

namespace amvgpu {
namespace {

// With the 15 s of the Lease, a change of leader loses less than a minute.
constexpr Duration kStoreEvery{15'000};
constexpr Duration kShortestSample{1000};
// What a stalled process has missed is unknown, and another leader may have counted it.
constexpr Duration kLongestSample{40'000};
// Namespaces come and go, so a counter that stands still is dropped in the end.
constexpr std::chrono::hours kCounterLasts{24};

}  // namespace

UsageMeter::UsageMeter(kube::Client& client, SharedScheduler& scheduler,
                       const Leadership& leadership, std::string identity)
    : client_(client),
      scheduler_(scheduler),
      leadership_(leadership),
      identity_(std::move(identity)) {
  sampler_.Start([this](const std::stop_token&) { return Sample(); });
  writer_.Start([this](const std::stop_token&) { return Store(); });
}

Duration UsageMeter::Sample() {
  constexpr size_t kNodesPerLock = 64;
  BookedShares shares;
  UsageRows counted;
  Clock::duration work{};
  bool leads = true;
  for (size_t next = 0, nodes = 1; leads && next < nodes;) {
    const auto scheduler = scheduler_.Lock();
    const Deadline started = Clock::now();
    const Cache& cache = scheduler->cache();
    leads = scheduler->leading();
    nodes = leads ? cache.nodes().size() : 0;
    AddUsage(scheduler->TakeCountedUsage(), counted);
    for (const size_t end = std::min(next + kNodesPerLock, nodes); next < end; ++next)
      shares.Add(cache, *cache.nodes()[next]);
    work += Clock::now() - started;
  }

  const bool counts = leads && leadership_.MayWrite();
  const Deadline now = Clock::now();
  const std::optional<Deadline> before =
      std::exchange(sampled_at_, counts ? std::optional(now) : std::nullopt);
  if (counts && before && now - *before <= kLongestSample)
    AddUsage(shares.Over(std::chrono::round<Duration>(now - *before).count()), counted);

  const MutexLock lock(mutex_);
  if (!leads) {
    batches_ = nullptr;
    stored_.clear();
    return kShortestSample;
  }
  if (batches_ == nullptr)
    batches_ = std::make_shared<UsageBatches>(fmt::format("{}/{}", identity_, CalendarNow()));
  batches_->Add(DayOf(CalendarNow()), counted);
  AddUsage(counted, since_start_);
  for (const auto& [key, totals] : counted) counted_at_[key] = now;
  std::erase_if(counted_at_, [&](const auto& it) {
    mutex_.AssertHeld();
    return now > it.second + kCounterLasts && since_start_.erase(it.first) > 0;
  });
  return RestAfter(work, kShortestSample, kLongestSample / 2);
}

Duration UsageMeter::Store() {
  MutexLock lock(mutex_);
  const std::shared_ptr<UsageBatches> batches = batches_;
  const UsageBatches::Batch* const next = batches == nullptr ? nullptr : batches->Next();
  if (next == nullptr) return kShortestSample;
  const UsageBatches::Batch batch = *next;
  lock.unlock();
  if (!leadership_.MayWrite()) return kShortestSample;
  StatusOr<UsageRows> rows = StoreBatch(client_, batch);
  problem_.Report(Message(WithContext(rows.status(), "cannot store today's GPU usage")));
  lock.lock();
  if (!rows.ok()) return kStoreEvery / 3;
  batches->NoteStored();
  stored_[batch.day] = *std::move(rows);
  if (stored_.size() > 2) stored_.erase(stored_.begin());
  return kStoreEvery;
}

UsageByDay UsageMeter::RecentUsageOf(const std::string& ns) const {
  const MutexLock lock(mutex_);
  UsageByDay usage;
  for (const auto& [day, rows] : stored_) {
    if (UsageRows own = RowsOfNamespace(rows, ns); !own.empty()) usage[day] = std::move(own);
  }
  return usage;
}

void UsageMeter::Write(http::Metrics& metrics) const {
  const MutexLock lock(mutex_);
  const auto write = [&](std::int64_t UsageTotals::* part) {
    mutex_.AssertHeld();
    for (const auto& [key, totals] : since_start_) {
      if (key.model.empty()) continue;
      metrics.Add(static_cast<double>(totals.*part) / 1e6,
                  {{"namespace", key.ns},
                   {"in_project", key.is_project ? "true" : "false"},
                   {"model", key.model}});
    }
  };
  metrics.Counter("amvgpu_gpu_seconds_total", "Booked GPU time, in seconds of one whole card.");
  write(&UsageTotals::booked);
  metrics.Counter("amvgpu_borrowed_gpu_seconds_total", "The part of it that was not ensured.");
  write(&UsageTotals::borrowed);
  metrics.Counter("amvgpu_idle_gpu_seconds_total", "The part of it in which the pod was idle.");
  write(&UsageTotals::idle);
}

}  // namespace amvgpu
