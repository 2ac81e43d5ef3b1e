#pragma once

#include "api/project_report.h"
#include "scheduler/cache/cache.h"

namespace amvgpu {

// Makes the part of members' reports that the cache knows. It must not outlive a change to that.
class ReportBuilder {
 public:
  // These keep a report well below the size that etcd takes.
  static constexpr size_t kMaxDevices = 768;
  static constexpr size_t kMaxSlices = 2048;

  explicit ReportBuilder(const Cache& cache);

  // Each node's `use` has an empty entry for each slice of the Project's bound pods.
  ProjectReport ReportOf(const Project& project) const;

 private:
  // Nodes with the same zone and the same Project.
  struct Pool {
    const NodeInfo* example = nullptr;
    ZoneSummary summary;
  };

  const Cache& cache_;
  std::map<std::pair<std::string, std::string>, Pool> pools_;
  std::multimap<std::string, const NodeInfo*> assigned_;  // by Project
};

// Fills the entries of `reported` from all that the node's plugin has measured.
void FillInUse(const NodeUse& measured, NodeUse& reported);

}  // namespace amvgpu
