// Which kind of quota applies to a namespace. The webhook, the queues and the statuses all ask
// here.
#pragma once

#include <set>
#include <string>

#include "api/settings.h"
#include "scheduler/quota/catalog.h"

namespace amvgpu {

enum class Governance {
  kExempt,     // kube-system and our own
  kRealKueue,  // it has a LocalQueue, and a Kueue that is not ours keeps its quota
  kProject,
  kLocalQueues,  // of ours
  kNone,         // its GPU pods borrow, if there are Projects
};

Governance GovernanceOf(const std::string& ns, const Catalog& catalog, const Settings& settings);

// The namespaces in which the webhook must see every pod.
std::set<std::string> GovernedNamespaces(const Catalog& catalog, const Settings& settings);

}  // namespace amvgpu
