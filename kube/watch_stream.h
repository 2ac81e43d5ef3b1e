#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace amvgpu::kube {

// The error for an answer of the API server that is no success. See Client for the codes.
// `retry_after` is from the header, if there was one.
Status RefusalOf(long http_status, const json::value& body, std::chrono::seconds retry_after = {});

// Cuts the body of a watch into its events.
class WatchStream {
 public:
  static constexpr size_t kLongestEvent = 16 << 20;

  explicit WatchStream(std::function<void(const json::value&)> on_event)
      : on_event_(std::move(on_event)) {}

  // A piece may end anywhere. Give it no more after an error.
  Status Take(std::string_view piece);

 private:
  Status Deliver(std::string_view line) const;

  std::function<void(const json::value&)> on_event_;
  std::string pending_;
};

}  // namespace amvgpu::kube
