// Asks a GPU's render node, through libdrm.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"
#include "base/timeout_runner.h"
#include "model/gpu.h"

namespace amvgpu {

// Relative to /dev.
std::string RenderNode(const Gpu& gpu);
std::optional<std::string> CardNode(const Gpu& gpu);
// Those that a container gets. The kernel binds only render nodes to a partition, and a card node
// reaches the whole card, so a partition's is left out.
std::vector<std::string> DrmNodes(const Gpu& gpu);
inline constexpr const char* kKfdNode = "kfd";

struct DrmFacts {
  bool is_apu = false;
  bool is_virtual_function = false;
  int family = 0;
  // Only if asked in full.
  std::string name;
  std::map<std::string, std::uint32_t> firmware;
};

// One call that takes longer is a hung GPU even on a starved node.
inline constexpr auto kLongestStarvedProbe = std::chrono::minutes(2);

// The error for a render node that gave no answer. Without `hangs_for`, it was never asked.
Status ExplainSilence(const std::string& path, std::optional<Duration> hangs_for, bool is_starved);

// Asks render nodes on threads of their own, because a hung GPU blocks its caller in the kernel.
// Opening a node wakes a sleeping card; none stays open. Not thread-safe.
class RenderNodeProber {
 public:
  RenderNodeProber(std::string dev_root, bool in_full)
      : dev_root_(std::move(dev_root)), in_full_(in_full) {}

  // One result for each GPU: an error unless it is alive and answers in time. A node that has
  // not answered an earlier call yet is not opened again. kResourceExhausted blames the node, and
  // says nothing of the GPU.
  std::vector<StatusOr<DrmFacts>> Probe(const std::vector<Gpu>& gpus,
                                        Duration patience = std::chrono::seconds(3));

 private:
  const std::string dev_root_;
  const bool in_full_;
  TimeoutRunner<StatusOr<DrmFacts>> calls_;
  Deadline starved_until_;  // the signs of starvation come and go
};

}  // namespace amvgpu
