// Projects and ClusterQueues, compiled into one kind of queue.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "scheduler/quota/account.h"

namespace amvgpu {

struct Queue;

// Queues that lend each other quota. A queue without a cohort has one of its own.
struct Cohort {
  std::map<std::pair<std::string, std::string>, Account> accounts;  // by flavor and resource
  std::vector<const Queue*> queues;
};

struct Queue {
  enum class Source { kProject, kOtherNamespaces, kKueue };

  // One flavor of a resource group, with an account for each of the group's resources.
  struct Option {
    Flavor flavor;
    std::vector<const Account*> accounts;
  };
  using Group = std::vector<Option>;

  Source source;
  QueueSpec spec;
  std::vector<std::string> zones;
  Condition inactive;  // why it admits nothing; empty if it does
  const Cohort* cohort = nullptr;
  std::deque<Account> accounts;
  std::vector<Group> groups;

  bool is_active() const { return inactive.reason.empty(); }
  std::string Title() const {
    if (source == Source::kOtherNamespaces) return "a namespace without a Project";
    return (source == Source::kProject ? "project " : "ClusterQueue ") + spec.name;
  }
};

}  // namespace amvgpu
