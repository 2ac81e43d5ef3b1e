// Projects and ClusterQueues, compiled into one kind of queue.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "scheduler/quota/account.h"

namespace amvgpu {

struct Cohort;
struct Queue;

// A node of the quota tree: a queue, or a cohort of queues and other cohorts.
struct QuotaNode {
  std::string key;                 // unique, and the same in each new tree
  const Cohort* cohort = nullptr;  // its parent. Only a root has none
  std::deque<Account> accounts;
  double weight = 1;
};

// Its members lend each other quota. A queue without a cohort has one of its own.
struct Cohort : QuotaNode {
  std::vector<const Queue*> queues;  // at any depth below it
};

struct Queue : QuotaNode {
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
  std::vector<Group> groups;
  std::vector<const QuotaNode*> path;  // by height: itself, its cohort, and so on up to the root
  const Cohort* root = nullptr;
  const Cohort* family = nullptr;  // for a Project with children: it and they together

  bool is_active() const { return inactive.reason.empty(); }
  std::string Title() const {
    if (source == Source::kOtherNamespaces) return "a namespace without a Project";
    return (source == Source::kProject ? "project " : "ClusterQueue ") + spec.name;
  }
};

// What a Project leaves unused of its ensured GPUs, rounded up to whole cards, in a Project's unit.
inline std::int64_t UnusedCardsOf(const Queue& project, const QuotaUsage& usage) {
  std::int64_t unused = 0;
  for (const Account& account : project.accounts) {
    if (account.is_gpu()) unused = std::max(unused, account.quota.nominal - usage.Staying(account));
  }
  return (unused + kWholeCard - 1) / kWholeCard * kWholeCard;
}

// Where the paths of two queues of one tree meet.
struct Branches {
  int own_height;  // of the highest node that holds only the first queue
  int other_height;
};

inline Branches BranchesOf(const Queue& own, const Queue& other) {
  Branches branches{static_cast<int>(own.path.size()) - 1, static_cast<int>(other.path.size()) - 1};
  while (branches.own_height > 0 &&
         own.path[branches.own_height] == other.path[branches.other_height]) {
    --branches.own_height;
    --branches.other_height;
  }
  return branches;
}

}  // namespace amvgpu
