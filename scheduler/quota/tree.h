#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "api/settings.h"
#include "scheduler/quota/capacity.h"
#include "scheduler/quota/governance.h"
#include "scheduler/quota/projects.h"
#include "scheduler/quota/queue.h"

namespace amvgpu {

// All queues and cohorts. It does not change once it is built.
struct QuotaTree {
  QuotaTree() = default;
  QuotaTree(const Catalog& catalog, CompiledProjects compiled, const Settings& settings);
  QuotaTree(QuotaTree&&) noexcept = default;
  QuotaTree& operator=(QuotaTree&&) noexcept = default;

  CompiledProjects project_specs;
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
