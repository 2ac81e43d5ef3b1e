// All that a pod asks of placement: its containers' requests and its annotations.
#pragma once

#include <string>
#include <vector>

#include "model/peak.h"
#include "model/profile.h"
#include "model/request.h"

namespace amvgpu {

struct Preferences {
  enum class Order { kSpread, kBinpack, kNuma };
  struct Weights {
    float slots = 1;
    float cores = 1;
    float memory = 1;

    bool operator==(const Weights&) const = default;
  };

  bool names_node_policy = false;  // in its own annotation
  bool names_card_policy = false;
  bool spread_over_nodes = false;
  std::vector<Order> card_order;  // sort keys, most important first
  bool ties_by_index = false;
  bool idle_cards_only = false;
  bool topology_aware = false;
  bool numa_bind = false;
  bool link_bind = false;
  bool compute_sharing = false;
  Weights weights;

  std::vector<std::string> use_types;  // in lower case
  std::vector<std::string> avoid_types;
  std::vector<std::string> use_ids;
  std::vector<std::string> avoid_ids;
  Profile profile;
  std::vector<Device> only_kinds;  // if any: a quota has priced the pod for cards like these

  bool operator==(const Preferences&) const = default;
};

// All devices of some parts must have an attribute, with one value or with a different value each.
struct DeviceConstraint {
  std::vector<size_t> parts;  // positions in GpuRequests::containers
  // Null says that the parts are one container's. Then the devices themselves must be distinct.
  const DeviceProperty* attribute = nullptr;
  bool distinct = true;

  bool operator==(const DeviceConstraint&) const = default;
};

struct GpuRequests {
  struct Part {
    Role role;
    Request request;

    bool operator==(const Part&) const = default;
  };
  std::vector<Part> containers;  // all of the pod's
  Preferences preferences;
  std::vector<DeviceConstraint> constraints;

  bool operator==(const GpuRequests&) const = default;
};

}  // namespace amvgpu
