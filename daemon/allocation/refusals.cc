#include "daemon/allocation/refusals.h"

namespace amvgpu {

bool Refusals::ShouldKeepPending(const Pod& pod, const Status& refusal, Deadline now) {
  constexpr int kMaxFailedPods = 2;
  constexpr std::chrono::minutes kMemory{1};
  if (pod.controller_uid.empty()) return false;
  std::erase_if(by_controller_, [&](const auto& entry) { return entry.second.forget_at <= now; });
  Recent& recent = by_controller_[pod.controller_uid];
  recent = {recent.count + 1, now + kMemory};
  return refusal.code() == StatusCode::kInvalidArgument || recent.count > kMaxFailedPods;
}

}  // namespace amvgpu
