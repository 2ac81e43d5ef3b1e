#include "cli/text/plan_report.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "cli/text/table.h"
#include "kube/client.h"
#include "scheduler/cache/balances.h"
#include "scheduler/cache/volumes.h"
#include "scheduler/decide/flavors.h"
#include "scheduler/fit/explain.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

const char* NameOf(State state) {
  constexpr std::array kNames = {"Waiting", "Running", "Refused", "Finished"};
  return kNames.at(static_cast<size_t>(state));
}

std::string ReasonOf(const PlannedPod& planned, const Cache& cache) {
  if (planned.state != State::kWaiting && planned.state != State::kRefused) return "";
  const PodInfo* const info =
      planned.state == State::kWaiting ? cache.FindPod(planned.pod.uid) : nullptr;
  if (info == nullptr || info->scheduling->explanation == nullptr) return planned.reason;
  const auto& [condition, numbers, is_ensured] = *info->scheduling->explanation;
  return fmt::format("{}: {}{}{}", condition.reason, condition.message, numbers.empty() ? "" : " ",
                     numbers);
}

std::string DescribeShares(const PodInfo& info) {
  std::vector<std::string> items;
  for (const auto& [role, shares] : info.allocations) {
    for (const DeviceShare& share : shares) {
      items.push_back(fmt::format(
          "{} ({} MiB, {} CUs)", share.id,
          MemoryOf(share, FindBy(info.node->offer.devices, &Device::id, share.id)).count,
          share.cus == Cus{} ? "shared" : std::to_string(share.cus.count)));
    }
  }
  return items.empty() ? "-" : Join(items, ", ");
}

std::string PodTable(const Planner& planner) {
  Rows rows = {{"NAMESPACE", "NAME", "STATE", "PRE-EMPTED", "NODE", "CARDS"}};
  for (const PlannedPod& planned : planner.pods()) {
    if (planned.state == State::kRemoved) continue;
    const bool runs = planned.state == State::kRunning;
    rows.push_back({planned.pod.name.ns, planned.pod.name.name, NameOf(planned.state),
                    std::to_string(planned.preemptions), runs ? planned.pod.node : "-",
                    runs ? DescribeShares(*planner.cache().FindPod(planned.pod.uid)) : "-"});
  }
  return rows.size() == 1 ? "The plan has no pods.\n" : FormatTable(rows);
}

std::string CardTable(const Cache& cache) {
  Rows rows = {{"NODE", "CARD", "TYPE", "MEMORY (MiB)", "CUs", "SLOTS"}};
  const auto of = [](std::int64_t used, std::int64_t total) {
    return fmt::format("{}/{}", used, total);
  };
  for (const auto& node : cache.nodes()) {
    for (size_t i = 0; i < node->offer.devices.size(); ++i) {
      const Device& card = node->offer.devices[i];
      const DeviceUsage& usage = node->requested.devices[i];
      rows.push_back({node->name, card.id, card.type, of(usage.memory.count, card.memory.count),
                      of(usage.cus.count, card.cus.count), of(usage.slots, card.slots),
                      !card.healthy                             ? "unhealthy"
                      : Contains(node->offer.cordoned, card.id) ? "cordoned"
                                                                : ""});
    }
  }
  return rows.size() == 1 ? "" : "\n" + FormatTable(rows);
}

std::string QuotaTable(const Cache& cache) {
  Rows rows = {{"QUOTA OF", "RESOURCE", "ENSURED", "USED", "BORROWED"}};
  for (const Queue& queue : cache.quotas().all) {
    for (const auto& [resource, balance] : BalancesOf(queue, cache.quota_usage())) {
      if (queue.source == Queue::Source::kOtherNamespaces && balance.used == 0) continue;
      rows.push_back({queue.Title(), resource, FormatProjectAmount(resource, balance.ensured),
                      FormatProjectAmount(resource, balance.used),
                      FormatProjectAmount(resource, balance.borrowed)});
    }
  }
  return rows.size() == 1 ? "" : "\n" + FormatTable(rows);
}

// Pods with the same story are told of once.
std::string Stories(const Planner& planner) {
  constexpr size_t kMaxNamed = 3;
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> pods;
  for (const PlannedPod& planned : planner.pods()) {
    if (planned.state == State::kRemoved) continue;
    std::string story;
    for (const std::string& line :
         {planned.preempted_because, planned.moved_because, ReasonOf(planned, planner.cache())}) {
      if (!line.empty()) story += fmt::format("  {}\n", Printable(line));
    }
    if (story.empty()) continue;
    if (!pods.contains(story)) order.push_back(story);
    pods[story].push_back(Printable(planned.pod.name.Text()));
  }
  std::string text;
  for (const std::string& story : order) {
    std::vector<std::string>& named = pods[story];
    const size_t more = named.size() - std::min(named.size(), kMaxNamed);
    named.resize(named.size() - more);
    text += fmt::format("\n{}{}:\n{}", Join(named, ", "),
                        more == 0 ? "" : fmt::format(" and {} more", more), story);
  }
  return text;
}

// Why each node cannot take a pod, as the text of a JSON object. Thousands of equal pods may wait
// beside thousands of nodes, so an answer is kept for the next pod.
class NodeReasons {
 public:
  explicit NodeReasons(const Cache& cache) : simulation_(cache) {}

  std::string For(const PodInfo* pod) {
    if (pod == nullptr) return "{}";
    const Cache& cache = simulation_.cache();
    const Queue* const queue = pod->workload->queue;
    const Question question{pod->requirements.get(), pod->name.ns, queue,
                            VolumeAffinitiesOf(cache, *pod)};
    if (question == last_question_) return last_answer_;
    const PodRequirements requirements = ConfineToQueue(cache, *pod);
    last_question_ = question;
    return last_answer_ = ToText(kube::ToJsonObject(
               ReasonsByNode(simulation_, {requirements, simulation_.QuotaLeftFor(*pod), nullptr,
                                           &pod->name.ns, question.volumes})));
  }

 private:
  struct Question {
    const PodRequirements* requirements = nullptr;
    std::string ns;
    const Queue* queue = nullptr;
    std::vector<const NodeTerms*> volumes;

    bool operator==(const Question&) const = default;
  };

  Simulation simulation_;
  Question last_question_;
  std::string last_answer_;
};

}  // namespace

std::string ReportAsJson(const Planner& planner) {
  const Cache& cache = planner.cache();
  NodeReasons reasons(cache);
  std::string report = R"({"pods": [)";
  const char* separator = "\n  ";
  for (const PlannedPod& planned : planner.pods()) {
    if (planned.state == State::kRemoved) continue;
    json::object entry = {{"namespace", planned.pod.name.ns},
                          {"name", planned.pod.name.name},
                          {"state", NameOf(planned.state)}};
    if (planned.state == State::kRunning) {
      entry["node"] = planned.pod.node;
      entry["allocated"] = ValueOf(planned.pod.annotations, names::kAllocated);
      if (const FlavorAssignment* const assigned = cache.FindPod(planned.pod.uid)->flavors.get())
        entry["flavors"] = ToJsonArray(assigned->flavors);
    } else if (planned.state != State::kFinished) {
      entry["reason"] = ReasonOf(planned, cache);
    }
    entry["preemptions"] = planned.preemptions;
    if (planned.preemptions > 0) entry["preemptedBecause"] = planned.preempted_because;
    if (planned.moves > 0) {
      entry["moves"] = planned.moves;
      entry["movedBecause"] = planned.moved_because;
    }
    std::string line = ToText(entry);
    if (planned.state == State::kWaiting)
      line.insert(line.size() - 1, R"(,"nodes":)" + reasons.For(cache.FindPod(planned.pod.uid)));
    report.append(std::exchange(separator, ",\n  ")).append(line);
  }
  return std::move(report) + "\n]}\n";
}

std::string ReportAsTables(const Planner& planner) {
  return PodTable(planner) + CardTable(planner.cache()) + QuotaTable(planner.cache()) +
         Stories(planner);
}

}  // namespace amvgpu::console
