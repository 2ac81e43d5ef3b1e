#include "coordinator/metrics/quota_metrics.h"

#include "base/collections.h"
#include "policy/quota/status.h"

namespace amvgpu {
namespace {

double Seconds(Time time) { return static_cast<double>(time) / 1000; }

// Writes one set of families: for Projects, or for ClusterQueues.
class Families {
 public:
  Families(const Cluster& cluster, const char* label, std::vector<const Queue*> queues,
           http::Metrics& metrics)
      : cluster_(cluster), label_(label), queues_(std::move(queues)), metrics_(metrics) {}

  void Write(std::map<const Queue*, WorkloadCounts>& counts) {
    if (queues_.empty()) return;
    Balances("quota", "What is ensured, in GPUs, cores or bytes.", &Balance::ensured);
    Balances("used", "What its pods are charged.", &Balance::used);
    Balances("borrowed", "The part of that above the quota.", &Balance::borrowed);
    metrics_.Gauge(Name("workloads"), "Pods, jobs and pod groups.");
    for (const Queue* queue : queues_) {
      Add(*queue, counts[queue].running, {{"state", "running"}});
      Add(*queue, counts[queue].waiting, {{"state", "waiting"}});
    }
    metrics_.Gauge(Name("longest_wait_seconds"),
                   "How long the oldest waiting workload has waited.");
    for (const Queue* queue : queues_) Add(*queue, Seconds(counts[queue].longest_wait));
    metrics_.Counter(Name("preemptions_total"), "Its workloads that were pre-empted.");
    for (const Queue* queue : queues_) {
      auto evictions = TallyOf(*queue).evictions;
      for (const char* usual : {"InClusterQueue", "InCohortReclamation"})
        evictions.emplace(usual, 0);  // so that rate() sees the first
      for (const auto& [reason, count] : evictions)
        Add(*queue, static_cast<double>(count), {{"reason", reason}});
    }
    metrics_.Histogram(Name("wait_seconds"), "How long admitted workloads had waited.");
    for (const Queue* queue : queues_) Waits(*queue, TallyOf(*queue));
  }

 private:
  std::string Name(const char* suffix) const { return fmt::format("amvgpu_{}_{}", label_, suffix); }

  const QueueCounters& TallyOf(const Queue& queue) const {
    static const QueueCounters none;
    const QueueCounters* const tally = Find(cluster_.tallies, queue.Title());
    return tally == nullptr ? none : *tally;
  }

  void Add(const Queue& queue, double value, http::Metrics::Labels labels = {},
           const char* suffix = "") {
    metrics_.Add(
        value,
        {{label_, queue.source == Queue::Source::kOtherNamespaces ? "(none)" : queue.spec.name}},
        labels, suffix);
  }

  void Balances(const char* suffix, const char* help, std::int64_t Balance::* part) {
    metrics_.Gauge(Name(suffix), help);
    for (const Queue* queue : queues_) {
      for (const auto& [resource, balance] : BalancesOf(*queue)) {
        const double unit = resource == "gpus" ? kWholeCard : resource == "cpu" ? 1000 : 1;
        Add(*queue, static_cast<double>(balance.*part) / unit, {{"resource", resource}});
      }
    }
  }

  void Waits(const Queue& queue, const QueueCounters& tally) {
    for (size_t i = 0; i < QueueCounters::kWaitBounds.size(); ++i)
      Add(queue, static_cast<double>(tally.waits_up_to[i]),
          {{"le", std::to_string(QueueCounters::kWaitBounds[i] / 1000)}}, "_bucket");
    Add(queue, static_cast<double>(tally.waits), {{"le", "+Inf"}}, "_bucket");
    Add(queue, Seconds(tally.total_wait), {}, "_sum");
    Add(queue, static_cast<double>(tally.waits), {}, "_count");
  }

  const Cluster& cluster_;
  const char* label_;
  std::vector<const Queue*> queues_;
  http::Metrics& metrics_;
};

}  // namespace

void WriteQuotaMetrics(const Cluster& cluster, http::Metrics& metrics) {
  std::vector<const Queue*> projects;
  std::vector<const Queue*> cluster_queues;
  for (const Queue& queue : cluster.queues.all)
    (queue.source == Queue::Source::kKueue ? cluster_queues : projects).push_back(&queue);
  std::map<const Queue*, WorkloadCounts> counts = CountWorkloads(cluster);
  Families(cluster, "project", std::move(projects), metrics).Write(counts);
  Families(cluster, "queue", std::move(cluster_queues), metrics).Write(counts);
}

}  // namespace amvgpu
