// AMD's Device Metrics Exporter, over its gRPC socket.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "base/status.h"
#include "base/worker.h"

namespace amvgpu {

// Asks on a thread of its own, since the exporter may hang. Thread-safe.
class ExporterWatch {
 public:
  // Whether each device is healthy, by the name that the exporter gives it. kNotFound means that
  // there is no socket.
  using Answer = StatusOr<std::map<std::string, bool>>;

  ExporterWatch(std::string socket, Duration period);

  // The newest answer, once.
  std::optional<Answer> Take();

 private:
  Mutex mutex_;
  std::optional<Answer> answer_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace amvgpu
