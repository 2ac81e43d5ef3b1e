// What one user may see of a cluster. Every view is a pure function of it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/booking.h"
#include "api/cluster_objects.h"
#include "api/node_status.h"
#include "api/node_use.h"
#include "api/project_report.h"
#include "api/settings.h"
#include "base/json.h"

namespace amvgpu::console {

struct PodView : ClusterPod {
  // A container that waits to start, or has failed.
  struct Trouble {
    std::string container;
    std::string reason;
    std::string message;
  };

  std::string message;
  std::string owner_api_version;
  std::string template_hash;  // tells a Deployment's old pods from its new ones
  std::string scheduler_says;
  std::vector<std::string> other_gates;
  std::vector<Trouble> troubles;
  std::vector<std::string> out_of_memory;  // the containers whose last end was OOMKilled
  std::string card_node;                   // where it runs, or where room is reserved for it
  Allocations allocations;
  std::string rival;  // the image, if it is another AMD GPU plugin's

  // Only of pods that are labelled as amvgpu's own. OwnPods() says which really are.
  bool is_critical = false;  // by its priority class
  std::string scheduler_image;
  std::string component;
  std::string image;
  std::string chart_release;
  std::vector<std::string> arguments;
  std::shared_ptr<const Settings> settings;  // of a coordinator
};

struct NodeView : ClusterNode {
  Time created = 0;
  std::string system;  // its kernel, container runtime and kubelet
  NodeDevices offer;
  std::string validation_error;      // of its registration
  std::optional<NodeStatus> status;  // absent where our plugin has never run
};

// An object that makes pods, or other such objects.
struct OwnerView {
  OwnerName parent;  // no kind at the top
  std::string parent_api_version;
  Time created = 0;
  bool wants_gpu_pods = false;  // now, or once it is resumed
  bool is_suspended = false;
  bool is_preempted = false;
  std::string refusal;  // why the API server has not taken its last pod, if its status says so
};

struct ClusterView {
  Time now = 0;
  std::map<std::string, NodeView> nodes;  // by name
  std::map<PodName, PodView> pods;
  std::map<std::string, json::value> projects;    // by name
  std::map<std::string, ResourceQuota> quotas;    // by UID
  std::map<std::string, NodeUse> use;             // by node
  std::map<ObjectKey, OwnerView> owners;          // Deployments, StatefulSets and Jobs
  std::map<ObjectKey, OwnerView> further_owners;  // of other kinds, as far as those lead to them
  std::map<ObjectKey, std::string> refusals;      // by events, of owners that have no pods
  // Of the user's namespace. It stands in for the Project, nodes and use where those are hidden.
  std::optional<ProjectReport> report;

  bool sees_nodes = false;
  bool sees_projects = false;
  std::string only_namespace;  // set if the pods of all others are hidden
  std::string why_no_use;

  bool sees_all() const { return sees_nodes && only_namespace.empty(); }
};

struct EventView {
  ObjectKey subject;
  std::string uid;
  std::string reason;
  std::string message;
  Time time = 0;
  bool is_warning = false;
};

PodView ReadPodView(const json::value& object);
NodeView ReadNodeView(const json::value& object);
EventView ReadEventView(const json::value& object);

// What its allocations take of the devices of its node, as far as the user may see that.
UsageByDevice UsageOf(const ClusterView& cluster, const PodView& pod);

// Pods that name the same ResourceClaims share one booking, which counts once.
class SharedBookings {
 public:
  // False if an earlier pod had the same booking.
  bool Counts(const PodView& pod);

 private:
  std::set<std::string> seen_;
};

// Those that have not ended, of "plugin" or "coordinator".
std::vector<const PodView*> OwnPods(const ClusterView& cluster, std::string_view component);
// The value of --NAME=VALUE among the arguments of one of amvgpu's own pods; or "".
std::string FlagOf(const PodView& pod, std::string_view name);
// As the coordinator has published them, or the defaults where its pods are hidden.
Settings SettingsOf(const ClusterView& cluster);
// Whether it is a GPU pod that the webhook would now send to our scheduler, and that waits for
// another.
bool IsStranded(const PodView& pod, const Settings& settings);
// Whether kubelet keeps trying to start one of its GPU containers, which crashes or is refused.
bool HasStoppedGpuContainer(const PodView& pod);
std::string WhyNoClaims(const NodeStatus& status);
Status NoSuchNode(const std::string& name);

inline bool Mentions(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

template <typename Value>
json::value OrNull(const std::optional<Value>& value) {
  return value ? json::value(*value) : json::value();
}

}  // namespace amvgpu::console
