// amvgpu.io/v1alpha1 ProjectReport: what the coordinator tells a Project's members, in their own
// namespace. It holds nothing of other namespaces' workloads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/node_status.h"
#include "api/node_use.h"
#include "api/usage.h"

namespace amvgpu {

// The names of the two objects. The second has past days, and so changes only once a day.
inline constexpr const char* kLiveReport = "live";
inline constexpr const char* kUsageReport = "usage";

// No report is written more often.
inline constexpr Time kReportPeriod = 30'000;
// Its readers are warned if it still lacks a change that is this old.
inline constexpr Time kReportIsLateAfter = 10 * kReportPeriod;
// One that has not changed is written this often, so that members can tell that it is current.
inline constexpr Time kUnchangedReportPeriod = 600'000;

struct ZoneSummary {
  int ready = 0;  // nodes
  int total = 0;
  std::int64_t gpus = 0;  // a share

  bool operator==(const ZoneSummary&) const = default;
};

struct ReportedNode {
  NodeState state = NodeState::kReady;
  bool offers_gpus = false;
  NodeDevices offer;                         // only the cards that concern the Project
  std::map<std::string, CardHealth> faults;  // by PCI address
  NodeUse use;                               // only that of the Project's pods
};

struct ProjectReport {
  Time time = 0;
  json::value project;  // the object, less its labels and annotations
  std::string zone_label;
  std::map<std::string, ZoneSummary> zones;  // of the nodes that may serve the Project
  std::map<std::string, ReportedNode> nodes;
  int nodes_left_out = 0;
  UsageByDay usage;
};

// The field `report` of the object.
json::object EncodeProjectReport(const ProjectReport& report);
// Dates a report that is encoded already, so that it can be compared without its time first.
void SetReportTime(json::object& fields, Time time);
ProjectReport ReadProjectReport(const json::value& object, const std::string& ns);

}  // namespace amvgpu
