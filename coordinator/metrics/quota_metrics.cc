#include "coordinator/metrics/quota_metrics.h"

namespace amvgpu {
namespace {

double Seconds(Time time) { return static_cast<double>(time) / 1000; }

// Writes one set of families: for Projects, or for ClusterQueues.
class MetricFamilies {
 public:
  MetricFamilies(const char* label, std::vector<const QueueSnapshot*> queues,
                 http::Metrics& metrics)
      : label_(label), queues_(std::move(queues)), metrics_(metrics) {}

  void Write() {
    if (queues_.empty()) return;
    Balances("quota", "What is ensured, in GPUs, cores or bytes.", &Balance::ensured);
    Balances("used", "What its pods are charged.", &Balance::used);
    Balances("borrowed", "The part of that above the quota.", &Balance::borrowed);
    metrics_.Gauge(Name("workloads"), "Pods, jobs and pod groups.");
    for (const QueueSnapshot* queue : queues_) {
      Add(*queue, queue->workloads.running, {{"state", "running"}});
      Add(*queue, queue->workloads.waiting + queue->workloads.stuck, {{"state", "waiting"}});
    }
    metrics_.Gauge(Name("longest_wait_seconds"),
                   "How long the oldest waiting workload has waited.");
    for (const QueueSnapshot* queue : queues_) Add(*queue, Seconds(queue->workloads.longest_wait));
    metrics_.Gauge(Name("starved"), "1 while a workload waits although it is within the quota.");
    for (const QueueSnapshot* queue : queues_) Add(*queue, queue->is_starved ? 1 : 0);
    metrics_.Counter(Name("preemptions_total"), "Its workloads that were pre-empted.");
    for (const QueueSnapshot* queue : queues_) {
      auto evictions = queue->counters.evictions;
      for (const char* usual : {"InClusterQueue", "InCohortReclamation"})
        evictions.emplace(usual, 0);  // so that rate() sees the first
      for (const auto& [reason, count] : evictions)
        Add(*queue, static_cast<double>(count), {{"reason", reason}});
    }
    metrics_.Histogram(Name("wait_seconds"), "How long admitted workloads had waited.");
    for (const QueueSnapshot* queue : queues_) Waits(*queue, queue->counters);
  }

 private:
  std::string Name(const char* suffix) const { return fmt::format("amvgpu_{}_{}", label_, suffix); }

  void Add(const QueueSnapshot& queue, double value, http::Metrics::Labels labels = {},
           const char* suffix = "") {
    metrics_.Add(value, {{label_, queue.name}}, labels, suffix);
  }

  void Balances(const char* suffix, const char* help, std::int64_t Balance::* part) {
    metrics_.Gauge(Name(suffix), help);
    for (const QueueSnapshot* queue : queues_) {
      for (const auto& [resource, balance] : queue->balances) {
        const double unit = resource == "gpus" ? kWholeCard : resource == "cpu" ? 1000 : 1;
        Add(*queue, static_cast<double>(balance.*part) / unit, {{"resource", resource}});
      }
    }
  }

  void Waits(const QueueSnapshot& queue, const QueueCounters& counters) {
    for (size_t i = 0; i < QueueCounters::kWaitBounds.size(); ++i)
      Add(queue, static_cast<double>(counters.waits_up_to[i]),
          {{"le", std::to_string(QueueCounters::kWaitBounds[i] / 1000)}}, "_bucket");
    Add(queue, static_cast<double>(counters.waits), {{"le", "+Inf"}}, "_bucket");
    Add(queue, Seconds(counters.total_wait), {}, "_sum");
    Add(queue, static_cast<double>(counters.waits), {}, "_count");
  }

  const char* label_;
  std::vector<const QueueSnapshot*> queues_;
  http::Metrics& metrics_;
};

}  // namespace

void WriteQuotaMetrics(const std::vector<QueueSnapshot>& queues, http::Metrics& metrics) {
  std::vector<const QueueSnapshot*> projects;
  std::vector<const QueueSnapshot*> cluster_queues;
  for (const QueueSnapshot& queue : queues)
    (queue.is_cluster_queue ? cluster_queues : projects).push_back(&queue);
  MetricFamilies("project", std::move(projects), metrics).Write();
  MetricFamilies("queue", std::move(cluster_queues), metrics).Write();
}

}  // namespace amvgpu
