#include "scheduler/quota/governance.h"

namespace amvgpu {

Governance GovernanceOf(const std::string& ns, const Catalog& catalog, const Settings& settings) {
  if (settings.Exempts(ns)) return Governance::kExempt;
  const bool has_local_queues = catalog.HasLocalQueues(ns);
  if (has_local_queues && !settings.serves_kueue) return Governance::kRealKueue;
  if (catalog.projects.contains(ns)) return Governance::kProject;
  return has_local_queues ? Governance::kLocalQueues : Governance::kNone;
}

std::set<std::string> GovernedNamespaces(const Catalog& catalog, const Settings& settings) {
  std::set<std::string> namespaces;
  for (const auto& [name, project] : catalog.projects) namespaces.insert(name);
  for (const auto& [key, queue] : catalog.local_queues) namespaces.insert(key.ns);
  std::erase_if(namespaces, [&](const std::string& ns) {
    const Governance governance = GovernanceOf(ns, catalog, settings);
    return governance != Governance::kProject && governance != Governance::kLocalQueues;
  });
  return namespaces;
}

}  // namespace amvgpu
