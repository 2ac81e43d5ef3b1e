#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "base/status.h"
#include "base/worker.h"
#include "hardware/readings.h"
#include "hardware/smi/helper.h"

namespace amvgpu {

// Follows cards through ROCm SMI. A helper that fails is started again, ever more slowly. Once this
// is destroyed, nothing of ours has /dev/kfd open. Thread-safe.
class SmiWatch {
 public:
  struct Options {
    std::string library;
    std::chrono::seconds period;
    bool listens;
    std::vector<int> render_minors;  // of each card's first partition
    std::vector<int> unread_minors;  // the same, for cards of which only events are wanted
  };
  struct News {
    std::optional<std::map<int, Readings>> round;  // by render minor
    std::vector<std::pair<int, SmiEvent>> events;
    bool is_up = false;
  };

  SmiWatch(Options options, std::function<void()> on_news);

  // What has come since the last call.
  News Take();

 private:
  Status Follow(const std::stop_token& stop);

  const Options options_;
  const std::function<void()> on_news_;
  Duration pause_{0};
  log::Problem problem_;
  Mutex mutex_;
  News news_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace amvgpu
