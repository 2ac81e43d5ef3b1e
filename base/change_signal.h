#pragma once

#include <functional>
#include <list>
#include <memory>

#include "base/mutex.h"

namespace amvgpu {

// Tells listeners that something has changed. Thread-safe. A listener must be quick, and must
// not call back into the source.
class ChangeSignal {
 public:
  // The listener is never called once this is destroyed, which must happen before the signal is.
  using Subscription = std::shared_ptr<void>;

  [[nodiscard]] Subscription Subscribe(std::function<void()> listener) const {
    const MutexLock lock(mutex_);
    const auto entry = listeners_.insert(listeners_.end(), std::move(listener));
    return {nullptr, [this, entry](void* /*nothing*/) {
              const MutexLock erasing(mutex_);
              listeners_.erase(entry);
            }};
  }

  void Notify() const {
    const MutexLock lock(mutex_);
    for (const auto& listener : listeners_) listener();
  }

 private:
  mutable Mutex mutex_;
  mutable std::list<std::function<void()>> listeners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
