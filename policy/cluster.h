// The snapshot that all decisions are made on. The coordinator and `plan` each keep one:
// observe.h brings it up to date, gate.h and verbs.h decide, and writes.h says what to tell the API
// server. Nothing here does I/O, reads a clock or is thread-safe.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "policy/book.h"
#include "policy/line.h"
#include "policy/settings.h"

namespace amvgpu {

struct Cluster {
  // Pod UIDs by the time when a write may be due.
  using Agenda = std::set<std::pair<Time, std::string>>;

  Settings settings;
  Time now = 0;
  // Until it leads, holds follow the pods' annotations. From then on, the annotations follow it.
  bool leading = false;

  Book book;
  AskPool asks;
  std::unordered_map<std::string_view, std::unique_ptr<Tenant>> tenants;  // by UID
  std::unordered_map<const Workload*, std::unique_ptr<Workload>> workloads;
  std::map<std::int64_t, int> priorities;  // how many workloads have each
  std::uint64_t sequence = 0;

  Line line;
  Time pass_started = 0;
  bool retry_owed = false;
  std::map<std::string_view, Tenant*> held;  // those in Stage::kHeld, by UID
  // Within one pass over the line, twins get the same answer.
  std::map<std::tuple<std::shared_ptr<const Ask>, std::string, std::int64_t, bool>,
           std::shared_ptr<const Explanation>>
      refusals;

  Agenda urgent;   // holds, gates and evictions
  Agenda routine;  // conditions and read-backs
  std::uint64_t preemptions = 0;

  Moment Now() { return {now, ++sequence}; }

  Tenant* FindTenant(std::string_view uid) const {
    const auto found = tenants.find(uid);
    return found == tenants.end() ? nullptr : found->second.get();
  }
};

}  // namespace amvgpu
