// The snapshot that all decisions are made on. The coordinator and `plan` each keep one:
// observe.h and upkeep.h bring it up to date, gate.h and verbs.h decide, and writes.h says what to
// tell the API server. Nothing here does I/O, reads a clock or is thread-safe.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "api/settings.h"
#include "policy/book.h"
#include "policy/history.h"
#include "policy/line.h"
#include "policy/quota/queues.h"

namespace amvgpu {

struct Cluster {
  // Pod UIDs by the time when a write may be due.
  using Agenda = std::set<std::pair<Time, std::string>>;

  // Sorts the heads of queues: not started yet, would borrow, negated priority, age; and the queue.
  using Turn = std::tuple<bool, bool, std::int64_t, EventTime, Queue*>;
  // Pods that are equal in ask, namespace, queue, priority and right to pre-empt get one answer.
  using Likeness = std::tuple<std::shared_ptr<const PodRequirements>, std::string, const Queue*,
                              std::int64_t, bool>;

  Settings settings;
  Time now = 0;
  // Until it leads, holds follow the pods' annotations. From then on, the annotations follow it.
  bool leading = false;
  bool places_every_pod = false;  // in a plan, there is no default scheduler

  Book book;
  Catalog catalog;
  Capacity capacity;
  QuotaTree queues;
  std::map<std::string, std::string> shortfalls;  // this and the next by Project
  std::map<std::string, std::string> out_of_reach;

  RequirementsPool asks;
  std::set<OwnerInfo> origins;  // shared by the pods that have the same
  std::unordered_map<std::string_view, std::unique_ptr<PodInfo>> tenants;  // by UID
  std::unordered_map<const Workload*, std::unique_ptr<Workload>> workloads;
  std::map<ObjectKey, Workload*> gangs;
  std::map<ObjectKey, std::set<std::string>> succeeded;  // the UIDs of each gang's pods that have
  std::map<std::string, ObjectKey, std::less<>> gang_of_succeeded;
  std::map<std::int64_t, int> priorities;     // how many pods have each
  std::map<std::string_view, PodInfo*> held;  // those in Stage::kNominated, by UID
  std::uint64_t sequence = 0;

  // The state of the gate. A pass ends when every line has been tried to its end.
  PendingQueue line;  // of the pods that no queue governs
  std::set<Turn> round;
  bool stirred = false;  // some line may have a head
  bool is_in_pass = false;
  bool retry_owed = false;
  Time pass_started = 0;
  Time retried_at = 0;
  std::map<Likeness, std::shared_ptr<const Explanation>> refusals;  // of this pass

  Agenda urgent;   // holds, gates and evictions
  Agenda routine;  // conditions and read-backs

  std::map<ObjectKey, Backoff> setbacks;
  std::map<std::string, QueueCounters> tallies;  // by the queue's title
  std::uint64_t preemptions = 0;

  EventTime Now() { return {now, ++sequence}; }

  PendingQueue& LineOf(Queue* queue) { return queue == nullptr ? line : queue->line; }

  PodInfo* FindTenant(std::string_view uid) const {
    const auto found = tenants.find(uid);
    return found == tenants.end() ? nullptr : found->second.get();
  }
};

}  // namespace amvgpu
