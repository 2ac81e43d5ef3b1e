// Compiles Projects into the specs that Kueue's objects have.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/settings.h"
#include "scheduler/quota/capacity.h"
#include "scheduler/quota/catalog.h"

namespace amvgpu {

// The names under which Projects count fractions of physical cards.
inline constexpr const char* kMemoryShare = "GPU memory";
inline constexpr const char* kCuShare = "GPU compute";

// Why a Project has no effect; empty if it has.
Condition WhyInactive(const Project& project, const Catalog& catalog, const Settings& settings);

// Those that have effect.
Projects ActiveProjects(const Catalog& catalog, const Settings& settings);

struct CompiledProjects {
  // One for each active Project, and last one for all other namespaces; none without a Project.
  std::vector<QueueSpec> queues;
  // One for each Project with children. The root is named "", and has no entry.
  std::map<std::string, CohortSpec> cohorts;

  bool operator==(const CompiledProjects&) const = default;
};

CompiledProjects CompileProjects(const Catalog& catalog, const Capacity& capacity,
                                 const Settings& settings);

}  // namespace amvgpu
