#include "cli/text/plan_report.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "cli/text/table.h"
#include "policy/explain.h"
#include "policy/quota/flavors.h"
#include "policy/quota/status.h"

namespace amvgpu::console {
namespace {

using State = PlannedPod::State;

const char* NameOf(State state) {
  constexpr std::array kNames = {"Waiting", "Running", "Refused", "Finished"};
  return kNames.at(static_cast<size_t>(state));
}

std::string ReasonOf(const PlannedPod& planned, const Cluster& cluster) {
  if (planned.state != State::kWaiting && planned.state != State::kRefused) return "";
  const PodInfo* const tenant =
      planned.state == State::kWaiting ? cluster.FindTenant(planned.pod.uid) : nullptr;
  if (tenant == nullptr || tenant->scheduling->explanation == nullptr) return planned.reason;
  const auto& [condition, numbers] = *tenant->scheduling->explanation;
  return fmt::format("{}: {}{}{}", condition.reason, condition.message, numbers.empty() ? "" : " ",
                     numbers);
}

std::string DescribeShares(const PodInfo& tenant) {
  std::vector<std::string> items;
  for (const std::vector<DeviceShare>& shares : BookingOf(tenant)) {
    for (const DeviceShare& share : shares) {
      items.push_back(fmt::format("{} ({} MiB, {} CUs)", share.id, share.memory.count,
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
                    runs ? DescribeShares(*planner.cluster().FindTenant(planned.pod.uid)) : "-"});
  }
  return rows.size() == 1 ? "The plan has no pods.\n" : FormatTable(rows);
}

std::string CardTable(const Book& book) {
  Rows rows = {{"NODE", "CARD", "TYPE", "MEMORY (MiB)", "CUs", "SLOTS"}};
  const auto of = [](std::int64_t used, std::int64_t total) {
    return fmt::format("{}/{}", used, total);
  };
  for (const auto& host : book.hosts()) {
    for (size_t i = 0; i < host->cards.devices.size(); ++i) {
      const Device& card = host->cards.devices[i];
      const DeviceUsage& load = host->claimed.cards[i];
      rows.push_back({host->name, card.id, card.type, of(load.memory.count, card.memory.count),
                      of(load.cus.count, card.cus.count), of(load.slots, card.slots),
                      !card.healthy                             ? "unhealthy"
                      : Contains(host->cards.cordoned, card.id) ? "cordoned"
                                                                : ""});
    }
  }
  return rows.size() == 1 ? "" : "\n" + FormatTable(rows);
}

std::string QuotaTable(const Cluster& cluster) {
  Rows rows = {{"QUOTA OF", "RESOURCE", "ENSURED", "USED", "BORROWED"}};
  for (const Queue& queue : cluster.queues.all) {
    for (const auto& [resource, balance] : BalancesOf(queue)) {
      if (queue.source == Queue::Source::kOtherNamespaces && balance.used == 0) continue;
      rows.push_back({queue.Title(), resource, FormatBalance(resource, balance.ensured),
                      FormatBalance(resource, balance.used),
                      FormatBalance(resource, balance.borrowed)});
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
         {planned.preempted_because, ReasonOf(planned, planner.cluster())}) {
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

}  // namespace

std::string ReportAsJson(const Planner& planner) {
  const Cluster& cluster = planner.cluster();
  std::vector<std::string> lines;
  for (const PlannedPod& planned : planner.pods()) {
    if (planned.state == State::kRemoved) continue;
    json::object entry = {{"namespace", planned.pod.name.ns},
                          {"name", planned.pod.name.name},
                          {"state", NameOf(planned.state)}};
    if (planned.state == State::kRunning) {
      entry["node"] = planned.pod.node;
      entry["allocated"] = ValueOf(planned.pod.annotations, names::kAllocated);
      if (const FlavorAssignment* const seat = cluster.FindTenant(planned.pod.uid)->seat.get())
        entry["flavors"] = ToJsonArray(seat->flavors);
    } else if (planned.state != State::kFinished) {
      entry["reason"] = ReasonOf(planned, cluster);
    }
    if (planned.state == State::kWaiting) {
      json::object& nodes = entry["nodes"].emplace_object();
      if (const PodInfo* const tenant = cluster.FindTenant(planned.pod.uid)) {
        const PodRequirements requirements = tenant->workload->queue == nullptr
                                                 ? *tenant->requirements
                                                 : Confine(cluster, *tenant, {}, {});
        for (const auto& [node, reason] : ReasonsByNode(
                 cluster.book,
                 {requirements, cluster.book.BudgetOf(tenant->name.ns), nullptr, &tenant->name.ns}))
          nodes[node] = reason;
      }
    }
    entry["preemptions"] = planned.preemptions;
    if (planned.preemptions > 0) entry["preemptedBecause"] = planned.preempted_because;
    lines.push_back("\n  " + ToText(entry));
  }
  return fmt::format("{{\"pods\": [{}\n]}}\n", Join(lines, ","));
}

std::string ReportAsTables(const Planner& planner) {
  return PodTable(planner) + CardTable(planner.cluster().book) + QuotaTable(planner.cluster()) +
         Stories(planner);
}

}  // namespace amvgpu::console
