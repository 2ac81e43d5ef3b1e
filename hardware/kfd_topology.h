// Reads /sys/class/kfd/kfd/topology, and interprets nothing.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// A file of "key value" lines. Keys come and go between kernels.
class KfdProperties {
 public:
  static StatusOr<KfdProperties> Read(const std::string& path);

  // 0 if absent.
  std::uint64_t operator[](const std::string& key) const;

 private:
  std::map<std::string, std::uint64_t> values_;
};

struct KfdNode {
  int number = 0;
  std::int64_t gpu_id = 0;
  KfdProperties properties;
  std::vector<KfdProperties> memory_banks;
  std::vector<KfdProperties> links;  // io_links, then p2p_links

  bool is_gpu() const { return properties["simd_count"] > 0; }
};

struct KfdTopology {
  std::vector<KfdNode> nodes;         // by number
  std::vector<std::string> problems;  // why a node was left out
};

// Changes whenever the topology does; "" without a driver.
std::string ReadKfdGeneration(const std::string& sysfs_root);

// kNotFound without a driver, and kUnavailable if the topology changed while it was read.
StatusOr<KfdTopology> ReadKfdTopology(const std::string& sysfs_root);

}  // namespace amvgpu
