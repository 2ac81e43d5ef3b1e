// The objects that define quotas, workloads, disruption budgets and volumes, as they were last
// read.
#pragma once

#include <map>
#include <set>
#include <string>

#include "api/disruption_budget.h"
#include "api/owner.h"
#include "api/past_use.h"
#include "api/project.h"
#include "api/queues.h"
#include "api/volumes.h"

namespace amvgpu {

class Catalog {
 public:
  struct Record {
    std::string uid;
    std::int64_t generation = 0;
    json::value status;  // of the kinds whose status we write
    json::value spec;    // of a Project, for its members' report
  };

  // A kind that has no field of its own below is taken as a kind of owner.
  void Update(const std::string& kind, const json::value& object);
  void Remove(const std::string& uid);

  bool HasLocalQueues(const std::string& ns) const;
  bool HasQuotas() const {
    return !projects.empty() || !cluster_queues.empty() || !local_queues.empty();
  }

  std::map<std::string, Project> projects;
  std::map<std::string, Flavor> flavors;
  std::map<std::string, QueueSpec> cluster_queues;
  std::map<std::string, CohortSpec> cohorts;
  std::map<ObjectKey, LocalQueue> local_queues;
  std::map<std::string, std::int64_t> workload_priorities;
  std::map<std::string, Labels> namespaces;
  std::map<ObjectKey, Owner> owners;
  std::map<ObjectKey, DisruptionBudget> budgets;
  std::map<ObjectKey, VolumeClaim> volume_claims;
  std::map<std::string, NodeTerms> volumes;
  std::map<std::string, bool> waits_for_consumer;  // by StorageClass
  PastUse stored_past_use;
  std::map<ObjectKey, Record> records;

  // What SyncQuotas has yet to see.
  bool queues_changed = false;
  bool volumes_changed = false;
  std::set<std::string> changed_namespaces;

 private:
  // With a null object, it removes the entry.
  void Store(const ObjectKey& key, const json::value& object);

  std::map<std::string, const ObjectKey*> keys_;  // by UID, into `records`
};

}  // namespace amvgpu
