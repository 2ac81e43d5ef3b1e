#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "api/settings.h"
#include "scheduler/quota/capacity.h"
#include "scheduler/quota/governance.h"
#include "scheduler/quota/queue.h"

namespace amvgpu {

// The names under which Projects count fractions of physical cards.
inline constexpr const char* kMemoryShare = "GPU memory";
inline constexpr const char* kCuShare = "GPU compute";

// Why a Project has no effect; empty if it has.
Condition WhyInactive(const Project& project, const Catalog& catalog, const Settings& settings);

// A queue for each active Project, and last one for all other namespaces; none without a Project.
std::vector<QueueSpec> CompileProjects(const Catalog& catalog, const Capacity& capacity,
                                       const Settings& settings);

// All queues and cohorts. It does not change once it is built.
struct QuotaTree {
  QuotaTree() = default;
  QuotaTree(const Catalog& catalog, std::vector<QueueSpec> compiled_projects,
            const Settings& settings);
  QuotaTree(QuotaTree&&) noexcept = default;
  QuotaTree& operator=(QuotaTree&&) noexcept = default;

  std::vector<QueueSpec> project_specs;
  std::vector<std::string> models;
  std::list<Queue> all;
  std::list<Cohort> cohorts;
  std::map<std::string, const Queue*> projects;
  std::map<std::string, const Queue*> cluster_queues;
  const Queue* other_namespaces = nullptr;
};

// With its unit.
std::string FormatQuota(const Account& account, std::int64_t amount);

}  // namespace amvgpu
