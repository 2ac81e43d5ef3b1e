// The daemon's side of a helper process; see helper.h.
#pragma once

#include <sys/types.h>

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"

namespace amvgpu {

// How long the library may take to start, or to read the cards.
inline constexpr auto kSmiPatience = std::chrono::seconds(10);

class SmiChild {
 public:
  // The helper dies with the calling thread. Fails while too many killed ones are stuck in the
  // driver.
  static StatusOr<std::unique_ptr<SmiChild>> Start(const std::string& library,
                                                   const std::vector<std::string>& more_arguments);
  SmiChild(const SmiChild&) = delete;
  // Kills it, and waits a moment for its end.
  ~SmiChild();

  // Its next line. An error says how it failed.
  StatusOr<json::value> Next(Deadline deadline, const std::stop_token& stop = {});

 private:
  SmiChild(pid_t pid, Descriptor lines) : pid_(pid), lines_(std::move(lines)) {}
  Status Ending();

  pid_t pid_;  // 0 once it is reaped
  Descriptor lines_;
  std::string pending_;
};

}  // namespace amvgpu
