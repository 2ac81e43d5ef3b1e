#pragma once

#include "api/project_report.h"
#include "coordinator/core/plugin_probe.h"
#include "coordinator/usage/usage_meter.h"

namespace amvgpu {

// Keeps the ProjectReports in each Project's namespace, while this replica leads.
class ReportPublisher {
 public:
  ReportPublisher(kube::Client& client, SharedScheduler& scheduler, const Leadership& leadership,
                  PluginProbe& plugins, const UsageMeter& usage);

 private:
  struct Published {
    std::string uid;  // the Project's
    std::string fingerprint;
    Time written_at = 0;
    Time due = 0;
    std::string usage_until;  // the day on which its past usage was written
  };
  struct Measurement {
    NodeUse use;
    Deadline taken_at;
  };

  Duration Step(const std::stop_token& stop);
  // The Projects that have waited longest for their turn.
  std::vector<ProjectReport> DraftReports(const Cache& cache);
  void Complete(ProjectReport& report, const std::stop_token& stop);
  Status PublishLive(const ProjectReport& report);
  Status PublishPastUsage(const std::stop_token& stop);
  Status Publish(const char* name, const std::string& ns, json::object fields);

  kube::Client& client_;
  SharedScheduler& scheduler_;
  const Leadership& leadership_;
  PluginProbe& plugins_;
  const UsageMeter& usage_;

  std::map<std::string, Published> published_;       // by Project
  std::map<std::string, Measurement> measurements_;  // by node
  std::string swept_on_;                             // a day
  Deadline next_sweep_;
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu
