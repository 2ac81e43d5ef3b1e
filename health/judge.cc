#include "health/judge.h"

#include <algorithm>
#include <utility>

namespace amvgpu {
namespace {

constexpr const char* kFailedPages = "pages";
constexpr const char* kFatalErrors = "fatal";
constexpr Duration kLongestQuiet = std::chrono::minutes(5);
constexpr auto kRelapseWithin = std::chrono::minutes(10);
// The event that ends a reset can be missed. Then the probes decide.
constexpr auto kLongestReset = std::chrono::minutes(1);

}  // namespace

void FaultRecord::ForgetCounters() {
  std::erase_if(accepted, [](const auto& entry) { return entry.first != kFailedPages; });
}

std::int64_t Judge::Count(const std::string& counter, std::int64_t value) {
  counts_[counter] = value;
  const auto accepted = record_.accepted.find(counter);
  if (accepted == record_.accepted.end()) return value;
  if (value < accepted->second) accepted->second = 0;  // the driver was reloaded
  return value - accepted->second;
}

void Judge::Read(const Readings& readings) {
  const auto condemn = [&](const std::string& fault) {
    if (record_.fault.empty()) record_.fault = fault;
  };
  for (const auto& [block, errors] : readings.errors) {
    if (const std::int64_t count = Count(block, errors.uncorrectable); count > threshold_)
      condemn(fmt::format("{} uncorrectable error{} in its {} block", count, count == 1 ? "" : "s",
                          block));
  }
  if (const auto& pages = readings.bad_pages) {
    if (Count(kFailedPages, pages->failed) > 0)
      condemn("a bad page of its memory could not be retired");
    warning_ = pages->pending > 0 ? "bad pages of its memory wait to be retired" : "";
  }
  if (readings.fatal_errors) {
    record_.accepted.emplace(kFatalErrors, *readings.fatal_errors);  // only a rise counts
    if (Count(kFatalErrors, *readings.fatal_errors) > 0)
      condemn("the driver reports a fatal error");
  }
  if (readings.temperatures.empty()) return;
  too_hot_.clear();
  for (const auto& [label, sensor] : readings.temperatures) {
    if (sensor.critical > 0 && sensor.celsius > sensor.critical)
      too_hot_ = fmt::format("its {} temperature stays above the critical {} C", label,
                             sensor.critical.value_or(0));
  }
  hot_readings_ = too_hot_.empty() ? 0 : std::min(hot_readings_ + 1, kHotReadings);
}

void Judge::Hear(SmiEvent event, Deadline now) {
  if (event == SmiEvent::kThermalThrottle) return;
  resetting_until_ = event == SmiEvent::kBeforeReset ? now + kLongestReset : Deadline();
  was_reset_ = true;
}

void Judge::Clear() {
  FaultRecord record{.accepted = record_.accepted};
  for (const auto& [counter, value] : counts_) record.accepted[counter] = value;
  const std::map<std::string, std::int64_t> counts = counts_;
  *this = Judge(std::move(record), threshold_);
  counts_ = counts;
}

std::string Judge::PresentFault(const CardHealth& liveness, Deadline now) {
  const bool was_reset = std::exchange(was_reset_, false);
  if (liveness.missing) return liveness.fault;
  if (was_reset || now < resetting_until_) return "the driver has reset it";
  if (!liveness.fault.empty()) return liveness.fault;
  if (hot_readings_ == kHotReadings) return too_hot_;
  return exporter_objects_ ? "AMD's metrics exporter reports it unhealthy" : "";
}

CardHealth Judge::Decide(const CardHealth& liveness, Deadline now) {
  if (std::string fault = PresentFault(liveness, now); !fault.empty()) {
    if (passing_.fault.empty()) {
      const bool is_relapse = quiet_for_ > Duration(0) && now < well_at_ + kRelapseWithin;
      quiet_for_ = is_relapse ? std::min(2 * quiet_for_, kLongestQuiet) : kQuietFor;
    }
    // The first cause stands, so that the probes' echoes of it make no further news.
    if (passing_.fault.empty() || (liveness.missing && !passing_.missing))
      passing_ = {.fault = std::move(fault), .missing = liveness.missing};
    well_at_ = now + quiet_for_;
  } else if (now >= well_at_) {
    passing_ = {};
  }
  CardHealth health = record_.fault.empty() || passing_.missing
                          ? passing_
                          : CardHealth{record_.fault, /*lasting=*/true};
  health.warning = warning_;
  return health;
}

}  // namespace amvgpu
