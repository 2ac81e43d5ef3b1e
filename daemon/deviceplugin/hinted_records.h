// kubelet asks for a hint and then calls Allocate, in one step of one container's admission. What
// it had recorded at the first call still holds at the second, and need not be read again.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "base/mutex.h"
#include "daemon/deviceplugin/records.h"

namespace amvgpu {

// Thread-safe.
class HintedRecords {
 public:
  // Far less than kubelet needs to restart, after which it may admit another pod first.
  static constexpr Duration kFreshFor{100};

  void Keep(SlotIds hinted, SharedRecords records, Deadline now) {
    const MutexLock lock(mutex_);
    kept_ = {std::move(hinted), std::move(records), now + kFreshFor};
  }

  void Forget() {
    const MutexLock lock(mutex_);
    kept_.reset();
  }

  // Null but for the one Allocate that follows the hint at once, with exactly its slots.
  SharedRecords Take(const SlotIds& slots, Deadline now) {
    const MutexLock lock(mutex_);
    std::optional<Kept> kept = std::exchange(kept_, std::nullopt);
    if (!kept || now > kept->until || !std::ranges::is_permutation(kept->hinted, slots))
      return nullptr;
    return std::move(kept->records);
  }

 private:
  struct Kept {
    SlotIds hinted;
    SharedRecords records;
    Deadline until;
  };

  Mutex mutex_;
  std::optional<Kept> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
