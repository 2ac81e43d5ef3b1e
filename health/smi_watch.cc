#include "health/smi_watch.h"

#include <algorithm>

#include "hardware/smi/child.h"

namespace amvgpu {
namespace {

constexpr size_t kMaxEvents = 1024;

std::optional<double> Scaled(const json::value& number, double unit) {
  const std::optional<std::int64_t> count = AsInteger(number);
  return count ? std::optional(static_cast<double>(*count) / unit) : std::nullopt;
}

Readings DecodeReadings(const json::value& object) {
  const auto count = [](const json::value& in, std::string_view key) {
    return AsInteger(At(in, {key})).value_or(0);
  };
  Readings readings{AsInteger(At(object, {"used"})), AsInteger(At(object, {"busy"})),
                    Scaled(At(object, {"microwatts"}), 1e6)};
  for (const auto& [label, sensor] : AsObject(At(object, {"millidegrees"})))
    readings.temperatures[label] = {Scaled(At(sensor, {"now"}), 1e3).value_or(0),
                                    Scaled(At(sensor, {"critical"}), 1e3)};
  for (const auto& [block, errors] : AsObject(At(object, {"errors"})))
    readings.errors[block] = {count(errors, "ue"), count(errors, "ce")};
  if (const json::value& pages = At(object, {"pages"}); pages.is_object())
    readings.bad_pages = {count(pages, "retired"), count(pages, "pending"), count(pages, "failed")};
  return readings;
}

}  // namespace

SmiWatch::SmiWatch(Options options, std::function<void()> on_news)
    : options_(std::move(options)), on_news_(std::move(on_news)) {
  worker_.Start([this](const std::stop_token& stop) {
    constexpr Duration kLongestPause = std::chrono::minutes(5);
    const Deadline proven = After(kLongestPause);
    const Status status = Follow(stop);
    if (!stop.stop_requested())
      problem_.Report("reading sysfs in place of ROCm SMI: " + Message(status));
    const MutexLock lock(mutex_);
    news_.is_up = false;
    return pause_ = std::clamp<Duration>(Clock::now() > proven ? Duration(0) : 2 * pause_,
                                         std::chrono::seconds(1), kLongestPause);
  });
}

SmiWatch::News SmiWatch::Take() {
  const MutexLock lock(mutex_);
  return std::exchange(news_, {.is_up = news_.is_up});
}

Status SmiWatch::Follow(const std::stop_token& stop) {
  std::vector<std::string> arguments = {std::to_string(options_.period.count()),
                                        options_.listens ? "listen" : "poll"};
  for (const int minor : options_.render_minors) arguments.push_back(std::to_string(minor));
  for (const int minor : options_.unread_minors)
    arguments.push_back(fmt::format("events:{}", minor));
  ASSIGN_OR_RETURN(const std::unique_ptr<SmiChild> child,
                   SmiChild::Start(options_.library, arguments));
  std::map<int, Readings> round;
  for (;;) {
    ASSIGN_OR_RETURN(const json::value line,
                     child->Next(After(options_.period + kSmiPatience), stop));
    const int minor = static_cast<int>(AsInteger(At(line, {"minor"})).value_or(0));
    if (const json::value& readings = At(line, {"readings"}); readings.is_object()) {
      round[minor] = DecodeReadings(readings);
      continue;
    }
    MutexLock lock(mutex_);
    if (const std::optional<std::int64_t> event = AsInteger(At(line, {"event"}))) {
      if (news_.events.size() < kMaxEvents)
        news_.events.emplace_back(minor, static_cast<SmiEvent>(*event));
    } else {
      news_.round = std::exchange(round, {});
      news_.is_up = true;
    }
    lock.unlock();
    on_news_();
  }
}

}  // namespace amvgpu
