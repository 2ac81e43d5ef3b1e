#include "kube/backoff.h"

#include <absl/strings/cord.h>

#include <algorithm>
#include <random>

#include "base/text.h"

namespace amvgpu::kube {
namespace {

constexpr const char* kRetryAfterPayload = "amvgpu.io/retry-after";
// A wrong header must not stop a cache for hours.
constexpr Duration kMaxRetryAfter = std::chrono::minutes(2);

}  // namespace

Status WithRetryAfter(Status status, Duration pause) {
  // Not a temporary: clang 18 and later name that constructor otherwise than Debian's library does.
  const std::string count = std::to_string(std::min(pause, kMaxRetryAfter).count());
  status.SetPayload(kRetryAfterPayload, absl::Cord(count));
  return status;
}

std::optional<Duration> RetryAfter(const Status& status) {
  const auto payload = status.GetPayload(kRetryAfterPayload);
  if (!payload) return std::nullopt;
  return Duration(ParseNumber<Duration::rep>(std::string(*payload)).value_or(0));
}

Duration Jittered(Duration pause) {
  thread_local std::minstd_rand random(std::random_device{}());
  return pause +
         Duration(std::uniform_int_distribution<Duration::rep>(0, pause.count() / 2)(random));
}

Duration Backoff::Next(const Status& failure) {
  const Duration own = std::exchange(next_, std::min(2 * next_, longest_));
  return Jittered(std::max(own, RetryAfter(failure).value_or(own)));
}

}  // namespace amvgpu::kube
