#include "coordinator/reports/report_publisher.h"

#include <absl/time/time.h>

#include <boost/json/serialize.hpp>
#include <ctime>
#include <thread>

#include "base/text.h"
#include "coordinator/core/pacing.h"
#include "coordinator/reports/report_builder.h"
#include "coordinator/usage/usage_records.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

// Together they allow ten writes a second.
constexpr Duration kStep{2000};
constexpr size_t kReportsPerStep = 20;
// A report can take a megabyte, so a step drafts only so many at once.
constexpr size_t kReportsInMemory = 4;

// Unlike the clock, it does not count the waits for plugins and the API server.
Duration CpuTimeOfThread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return absl::ToChronoMilliseconds(absl::DurationFromTimespec(time));
}

std::string ProjectNameOf(const ProjectReport& report) {
  return AsString(At(report.project, {"metadata", "name"}));
}

}  // namespace

ReportPublisher::ReportPublisher(kube::Client& client, SharedScheduler& scheduler,
                                 const Leadership& leadership, PluginProbe& plugins,
                                 const UsageMeter& usage)
    : client_(client),
      scheduler_(scheduler),
      leadership_(leadership),
      plugins_(plugins),
      usage_(usage) {
  worker_.Start([this](const std::stop_token& stop) { return Step(stop); });
}

Duration ReportPublisher::Step(const std::stop_token& stop) {
  const Duration started = CpuTimeOfThread();
  std::erase_if(measurements_, [](const auto& it) {
    return Clock::now() > it.second.taken_at + Duration(kReportPeriod / 3);
  });
  Status status;
  size_t drafted = 0;
  for (bool more_are_due = true; more_are_due && drafted < kReportsPerStep;) {
    std::vector<ProjectReport> reports;
    if (auto scheduler = scheduler_.Lock(); scheduler->leading()) {
      reports = scheduler.Read([this](const Scheduler& it) { return DraftReports(it.cache()); });
    } else {
      published_.clear();
      return kStep;
    }
    for (ProjectReport& report : reports) {
      Complete(report, stop);
      if (stop.stop_requested()) return kStep;
      status.Update(PublishLive(report));
    }
    drafted += reports.size();
    more_are_due = reports.size() == kReportsInMemory;
  }
  const Duration work = CpuTimeOfThread() - started;
  status.Update(PublishPastUsage(stop));
  if (drafted > 0 || !status.ok())
    problem_.Report(Message(WithContext(status, "cannot write the reports for Projects' members")));
  // Each Project must have its turn before its members are told that the report is late.
  const auto steps = std::ssize(published_) / static_cast<Time>(kReportsPerStep) + 1;
  return RestAfter(work, kStep, Duration(kReportIsLateAfter - 2 * kReportPeriod) / steps);
}

std::vector<ProjectReport> ReportPublisher::DraftReports(const Cache& cache) {
  const Catalog& catalog = cache.catalog();
  const auto has_status = [&](const std::string& name) {
    const Catalog::Record* const record = Find(catalog.records, ObjectKey{"Project", "", name});
    return record != nullptr && !record->status.is_null() && catalog.namespaces.contains(name);
  };
  std::erase_if(published_, [&](const auto& it) { return !has_status(it.first); });
  std::vector<std::pair<Time, const Project*>> due;
  for (const auto& [name, project] : catalog.projects) {
    if (!has_status(name)) continue;
    Published& published = published_[name];
    if (const std::string& uid = catalog.records.at({"Project", "", name}).uid;
        published.uid != uid)
      published = {uid};
    if (published.due <= CalendarNow()) due.emplace_back(published.due, &project);
  }
  if (due.empty()) return {};
  std::ranges::stable_sort(due, {}, &std::pair<Time, const Project*>::first);
  due.resize(std::min(due.size(), kReportsInMemory));
  const ReportBuilder builder(cache);
  std::vector<ProjectReport> reports;
  reports.reserve(due.size());
  for (const auto& [time, project] : due) reports.push_back(builder.ReportOf(*project));
  return reports;
}

void ReportPublisher::Complete(ProjectReport& report, const std::stop_token& stop) {
  constexpr Duration kRestPerNode{50};
  const auto has_pods = [](const auto& it) { return !it.second.pods.empty(); };
  for (auto& [name, node] : report.nodes) {
    if (stop.stop_requested() || FindIf(node.use, has_pods) == nullptr) continue;
    if (!measurements_.contains(name)) {
      const std::optional<std::string> metrics = plugins_.ReadMetrics(name);
      measurements_[name] = {ParseUse(metrics.value_or("")), Clock::now()};
      if (metrics) std::this_thread::sleep_for(kRestPerNode);
    }
    FillInUse(measurements_[name].use, node.use);
  }
  report.usage = usage_.RecentUsageOf(ProjectNameOf(report));
}

Status ReportPublisher::PublishLive(const ProjectReport& report) {
  const std::string name = ProjectNameOf(report);
  Published& published = published_.at(name);
  json::object fields = EncodeProjectReport(report);
  const std::string fingerprint = Fingerprint(json::serialize(fields));
  published.due = CalendarNow() + kReportPeriod / 6;
  if (fingerprint == published.fingerprint &&
      CalendarNow() < published.written_at + kUnchangedReportPeriod)
    return OkStatus();
  const Time now = CalendarNow();
  SetReportTime(fields, now);
  const Status status = Publish(kLiveReport, name, std::move(fields));
  published.due = CalendarNow() + kReportPeriod;
  RETURN_IF_ERROR(status);
  published.fingerprint = fingerprint;
  published.written_at = now;
  return OkStatus();
}

// It reads all records, so it runs once a day, and after new Projects have appeared.
Status ReportPublisher::PublishPastUsage(const std::stop_token& stop) {
  constexpr size_t kProjectsPerSweep = 200;  // all of their days are in memory at once
  const std::string today = DayOf(CalendarNow());
  std::map<std::string, ProjectReport> reports;
  for (const auto& [name, published] : published_) {
    if (published.usage_until != today && reports.size() < kProjectsPerSweep)
      reports[name].time = CalendarNow();
  }
  if ((reports.empty() && swept_on_ == today) || Clock::now() < next_sweep_ ||
      !leadership_.MayWrite())
    return OkStatus();
  const Deadline started = Clock::now();
  const auto distribute = [&](const std::string& day, const UsageRows& rows) {
    for (auto& [name, report] : reports) {
      if (UsageRows own = RowsOfNamespace(rows, name); !own.empty())
        report.usage[day] = std::move(own);
    }
  };
  Status status = SweepUsageRecords(client_, CalendarNow(), distribute);
  next_sweep_ =
      Clock::now() + (status.ok() ? 20 * (Clock::now() - started) : Duration(kReportPeriod));
  RETURN_IF_ERROR(status);
  swept_on_ = today;
  for (const auto& [name, report] : reports) {
    if (stop.stop_requested()) break;
    const Status written = report.usage.empty()
                               ? OkStatus()
                               : Publish(kUsageReport, name, EncodeProjectReport(report));
    if (written.ok()) published_.at(name).usage_until = today;
    status.Update(written);
  }
  if (!status.ok()) next_sweep_ = After(Duration(kReportPeriod));
  return status;
}

// The Project owns its reports, so they are deleted with it.
Status ReportPublisher::Publish(const char* name, const std::string& ns, json::object fields) {
  if (!leadership_.MayWrite()) return Unavailable("this replica no longer leads");
  json::array owners;
  owners.push_back({{"apiVersion", "amvgpu.io/v1alpha1"},
                    {"kind", "Project"},
                    {"name", ns},
                    {"uid", published_.at(ns).uid}});
  // A report can be large, so it is moved, and never copied.
  json::value patch = json::array();
  json::array& steps = patch.as_array();
  steps.push_back({{"op", "add"}, {"path", "/metadata/ownerReferences"}, {"value", owners}});
  steps.push_back({{"op", "add"}, {"path", "/report"}});
  json::value& report = steps.back().as_object()["value"] = std::move(fields);
  Status status =
      client_.JsonPatch(kube::ObjectPath({"ProjectReport", ns, name}), patch, kube::Soon());
  if (status.code() != StatusCode::kNotFound) return status;
  json::value object = {{"apiVersion", "amvgpu.io/v1alpha1"},
                        {"kind", "ProjectReport"},
                        {"metadata", json::object{{"name", name}, {"ownerReferences", owners}}}};
  object.as_object()["report"] = std::move(report);
  return client_.Create(kube::CollectionPath("ProjectReport", ns), object, kube::Soon());
}

}  // namespace amvgpu
