// What a node's plugin measures, read from its metrics.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "api/pod.h"

namespace amvgpu {

// Memory is in MiB. What is not measured is absent.
struct CardUse {
  // Summed over the pod's containers.
  struct OfPod {
    std::optional<std::int64_t> limit;
    std::optional<std::int64_t> used;
    std::optional<std::int64_t> cus;
    std::optional<std::int64_t> burst;
    std::optional<std::int64_t> peak;
    std::optional<std::int64_t> busy_cus;
    // These two are the least of its containers'.
    std::optional<std::int64_t> observed_seconds;
    std::optional<std::int64_t> idle_seconds;
    int containers = 0;
    int containers_with_idle_time = 0;
  };

  std::optional<std::int64_t> used;
  std::optional<std::int64_t> outside;  // held by processes that are in no pod
  std::optional<std::int64_t> busy_percent;
  std::optional<std::int64_t> celsius;
  std::optional<std::int64_t> watts;
  std::map<PodName, OfPod> pods;
};

// By card id.
using NodeUse = std::map<std::string, CardUse>;

// Skips every line that it does not understand.
NodeUse ParseUse(std::string_view metrics);

}  // namespace amvgpu
