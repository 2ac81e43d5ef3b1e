// Turns scans and probes into a verdict for each GPU.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/node_status.h"
#include "base/status.h"
#include "model/gpu.h"

namespace amvgpu {

struct Verdict {
  Gpu gpu;
  std::string fault;  // empty if it is healthy

  bool operator==(const Verdict&) const = default;
};

// Does no I/O and is not thread-safe.
class Liveness {
 public:
  static constexpr int kFailuresToTolerate = 2;

  // A GPU that has vanished stays listed, as faulty, until its card shows up again in any form.
  // HAMi would keep placing pods on a card that was simply dropped.
  void RecordScan(const std::vector<Gpu>& found);

  // A probe that failed for the node's lack of resources (kResourceExhausted) changes nothing.
  void RecordProbe(const std::string& id, const Status& result);

  // Whether a probe of one of its devices failed last time, tolerated or not.
  bool FailedLastProbe(const std::string& address) const;
  CardHealth HealthOf(const std::string& address) const;
  // A failing render node condemns all partitions of its card, and no other card.
  std::vector<Verdict> Verdicts() const;

 private:
  struct Probes {
    bool ever_passed = false;
    int failures_in_a_row = 0;
    std::string last_failure;
  };

  std::string ProbeFault(const std::string& address) const;

  std::vector<Gpu> gpus_;
  std::set<std::string> missing_;
  std::map<std::string, Probes> probes_;
};

}  // namespace amvgpu
