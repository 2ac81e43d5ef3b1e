#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/tenant.h"

namespace amvgpu {

struct Usage {
  DeviceUsages cards;
  ResourceList resources;
  std::int64_t slots = 0;
};

// A node's tenants at a glance, so that a search for victims need not read every pod of the
// cluster.
struct LowestRank {
  bool some_leave = false;
  std::int64_t priority = std::numeric_limits<std::int64_t>::max();  // the lowest
  EventTime admitted;                                                // the latest at that priority

  bool operator==(const LowestRank&) const = default;
};

// A node. It outlives its Node object for as long as pods are bound to it.
struct NodeInfo {
  std::string name;
  size_t index = 0;
  std::string uid;  // empty without a Node object
  Labels labels;
  std::vector<Taint> taints;
  bool has_soft_taint = false;
  NodeState state = NodeState::kUnknown;
  ResourceList resources;
  // kubelet fails a pod for good if it has too few. It has none while the plugin is down.
  std::int64_t slots = 0;
  NodeDevices cards;
  std::string project;  // if its GPUs serve only that

  Usage claimed;       // by every tenant; more than there is while a hold waits for its victims
  Usage firm;          // by those from kAssumed on
  float fullness = 0;  // this and the next follow `claimed`
  Headroom headroom;
  std::vector<PodInfo*> tenants;
  std::optional<LowestRank> weakest;  // empty until it is needed, and again after a change
};

LowestRank FindWeakest(const NodeInfo& host);

// To be called when its priority or its time of admission changes.
void NoteNewRank(const Workload& workload);
void SetAdmitted(Workload& workload, EventTime admitted);

inline bool IsUp(const NodeInfo& host) { return host.state <= NodeState::kUnschedulable; }

// One list of shares for each container; none if the booking is malformed.
Booking BookingOf(const PodInfo& tenant);

// Who has what on every node.
class Book {
 public:
  struct Namespace {
    std::map<std::string, ResourceQuotaLimit> quotas;  // by UID
    QuotaUse use;
    int leaning_pods = 0;
  };

  // A node whose registration is malformed offers no card, and the error says why.
  Status UpdateNode(const ClusterNode& node);
  void RemoveNode(const std::string& uid);
  void UpdateQuota(const ResourceQuota& quota);
  void RemoveQuota(const std::string& uid);

  NodeInfo* FindHost(std::string_view name) const;
  NodeInfo& HostNamed(const std::string& name);
  // For the claims of pods without GPUs that count against a quota, and have no node yet.
  NodeInfo& nowhere() const { return *nowhere_; }
  std::set<NodeInfo*> TakeChangedHosts() { return std::exchange(changed_hosts_, {}); }
  // An entry without a name is unused.
  const std::vector<std::unique_ptr<NodeInfo>>& hosts() const { return hosts_; }
  const std::map<std::string, Namespace>& namespaces() const { return namespaces_; }

  // The tightest of the namespace's ResourceQuotas, and what is left of that.
  ResourceQuotaLimit LimitOf(const std::string& ns) const;
  ResourceQuotaLimit BudgetOf(const std::string& ns) const;

  // Whether placed pods have affinities that may draw or repel a pod of this namespace.
  bool OthersLeanOn(const std::string& ns) const;

  // Replaces the tenant's claim. None of these three counts as new room.
  void Claim(PodInfo& tenant, NodeInfo& host, std::string allocated, PodState stage);
  void SetStage(PodInfo& tenant, PodState stage);
  void Release(PodInfo& tenant);

  // A new claim has no charges.
  void SetCharges(PodInfo& tenant, std::vector<Charge> charges);
  void SetLeaving(PodInfo& tenant, Time leaves_by);

  // For trials: with -1 the claim no longer counts, and with +1 it counts again.
  void Count(const PodInfo& tenant, int sign);

  // Whether something has happened that may let a waiting pod in.
  void NoteNewRoom() { has_new_room_ = true; }
  bool has_new_room() const { return has_new_room_; }
  bool TakeNewRoom() { return std::exchange(has_new_room_, false); }

  void ForgetUnused();

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void SetCards(NodeInfo& host, NodeDevices cards);
  void NoteChange(NodeInfo& host);

  std::vector<std::unique_ptr<NodeInfo>> hosts_;
  std::unique_ptr<NodeInfo> nowhere_ = std::make_unique<NodeInfo>();
  std::set<NodeInfo*> changed_hosts_;
  std::vector<size_t> unused_hosts_;
  std::unordered_map<std::string, NodeInfo*, TextHash, std::equal_to<>> hosts_by_name_;
  std::map<std::string, Namespace> namespaces_;
  int far_leaning_pods_ = 0;
  bool has_new_room_ = false;
};

}  // namespace amvgpu
