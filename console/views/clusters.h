// The same view of several clusters, side by side.
#pragma once

#include "console/views/cluster_view.h"

namespace amvgpu::console {

struct ContextAnswer {
  std::string context;
  StatusOr<json::value> view;
  std::string server;  // contexts with the same one are one cluster, which sums count once
};

// Joins the views' lists, whose entries each get a `context`. `contexts` says which have answered.
json::object JoinViews(const std::vector<ContextAnswer>& answers);

// Of a joined ProjectsView: each project's GPUs over all clusters.
json::array SumProjects(const json::value& joined);
// Of a joined UsageView: each project's and each namespace's figures over all clusters.
json::array SumUsage(const json::value& joined);

// One cluster's part of ClustersView.
json::value ClusterSummary(const ClusterView& cluster);
json::value ClustersView(const std::vector<ContextAnswer>& summaries);

}  // namespace amvgpu::console
