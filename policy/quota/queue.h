// QuotaTree as decisions use them: compiled from Projects and ClusterQueues, with their usage.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/line.h"
#include "policy/quota/account.h"

namespace amvgpu {

struct Cohort {
  std::map<std::pair<std::string, std::string>, Pool> pools;  // by flavor and resource
  std::vector<Queue*> queues;
};

struct Queue {
  enum class Source { kProject, kOtherNamespaces, kKueue };

  // One flavor of a resource group, with an account for each of the group's resources.
  struct Option {
    Flavor flavor;
    std::vector<Account*> accounts;
  };
  using Group = std::vector<Option>;

  Source source;
  QueueSpec spec;
  std::vector<std::string> zones;
  Condition inactive;  // why it admits nothing; empty if it does
  Cohort* cohort;
  std::deque<Account> accounts;
  std::vector<Group> groups;

  PendingQueue line;
  const Workload* blocker = nullptr;  // under StrictFIFO, the head that could not run
  std::set<Workload*> admitted;       // those that have had charges

  bool is_active() const { return inactive.reason.empty(); }
  std::string Title() const {
    if (source == Source::kOtherNamespaces) return "a namespace without a Project";
    return (source == Source::kProject ? "project " : "ClusterQueue ") + spec.name;
  }
};

}  // namespace amvgpu
