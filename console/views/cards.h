// Each card with its holders: the source of `gpus`, `top` and the dashboard's nodes.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

struct Holder {
  const PodView* pod;
  DeviceUsage load;
  std::optional<std::int64_t> used_mib;
  CardUse::OfPod measured;
  std::optional<std::int64_t> idle_seconds;  // since it last computed; nothing if that is unknown

  // Running, Idle, Stuck, Starting, Stopping or Reserved.
  const char* State() const;
};

// It points into the view.
struct DeviceView {
  std::string node;
  std::string name;  // the PCI address, with "/N" for a partition; the id where that is not known
  Device card;
  std::string profile;
  std::string state;
  std::string detail;
  DeviceUsage booked;
  std::vector<Holder> holders;
  const CardUse* use;
  bool has_lasting_fault = false;
  bool is_cordoned = false;
};

// By node. Where nodes are hidden, the cards that the visible pods have.
std::vector<DeviceView> ListCards(const ClusterView& cluster);

// The bound pods that hold one of the node's cards. `cards` has ids or PCI addresses.
std::vector<const PodView*> PodsOnCards(const ClusterView& cluster, const std::string& node,
                                        const std::vector<std::string>& cards);

// Only the plugin knows who holds a GPU that kubelet has handed out, so that needs its metrics.
bool SeesAllHolders(const ClusterView& cluster, const NodeView& node);

struct CardFilter {
  std::string node;
  std::string ns;  // only cards that it holds, and only its holders
};

json::object ToJson(const DeviceView& card, const std::string& only_namespace = "");
json::object ToJson(const DeviceView& card, const Holder& holder);
json::value GpusView(const ClusterView& cluster, const CardFilter& filter);

// The part of a long list that is asked for.
struct Paging {
  std::string search;
  size_t offset = 0;
  size_t size = std::numeric_limits<size_t>::max();

  bool Shows(size_t position) const { return position >= offset && position - offset < size; }
};

// It searches the names of nodes, cards, models and holders.
json::value NodesView(const ClusterView& cluster, const Paging& paging, bool only_trouble);

}  // namespace amvgpu::console
