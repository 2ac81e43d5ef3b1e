// Measures policy/ alone: 1,000 Projects, 50,000 waiting slices, and 1,000 nodes of 8 cards.
#include <algorithm>
#include <chrono>

#include "model/names.h"
#include "policy/gate.h"
#include "policy/observe.h"
#include "policy/upkeep.h"

namespace amvgpu {
namespace {

constexpr int kProjects = 1000;
constexpr int kNodes = 1000;
constexpr int kPods = 50'000;
constexpr double kLeastPerSecond = 20'000;

void AddNode(Cluster& cluster, int number) {
  std::vector<Card> cards(8, {.slots = 10,
                              .memory = MiB{196'608},
                              .cus = Cus{304},
                              .type = "AMD Instinct MI300X",
                              .healthy = true,
                              .cu_unit = 8});
  for (size_t i = 0; i < cards.size(); ++i)
    cards[i].id = fmt::format("{:08x}-0000-1000-801b-{:012x}", number, i);
  const std::string name = fmt::format("gpu-node-{:04}", number);
  ClusterNode node{{.uid = name,
                    .name = name,
                    .annotations = {{names::kRegistration, EncodeCards(cards)}},
                    .allocatable = {{names::kGpu, "80"}}}};
  node.room = RoomOfNode({{"cpu", 192'000}});
  cluster.book.UpdateNode(node).IgnoreError();
}

// Of three sizes and three priorities. Each project asks for about twice its quota.
void AddPod(Cluster& cluster, int number) {
  const Tags limits = {{names::kGpu, "1"},
                       {names::kGpuMemory, std::to_string(8192 << number % 3)},
                       {names::kGpuCores, "10"}};
  ClusterPod pod{
      {.uid = fmt::format("{:036}", number),
       .name = {fmt::format("team-{}", number % kProjects), fmt::format("pod-{}", number)},
       .containers = {{.limits = limits}}}};
  pod.gated = true;
  pod.priority = number / kProjects % 3;
  pod.requests = {{"cpu", 1000}};
  ObservePod(cluster, pod);
}

double AdmissionsPerSecond() {
  Cluster cluster{.now = 1};
  for (int i = 0; i < kNodes; ++i) AddNode(cluster, i);
  for (int i = 0; i < kProjects; ++i) {
    const std::string name = fmt::format("team-{}", i);
    cluster.catalog.Update("Project",
                           {{"metadata", {{"name", name}, {"uid", name}}},
                            {"spec", json::object{{"quota", {{"gpus", "2.5"}, {"cpu", "100"}}}}}});
  }
  for (int i = 0; i < kPods; ++i) AddPod(cluster, i);
  StartLeading(cluster);

  const auto started = std::chrono::steady_clock::now();
  while (HasDecisionsToMake(cluster)) Decide(cluster);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  const auto admitted =
      std::count_if(cluster.tenants.begin(), cluster.tenants.end(),
                    [](const auto& entry) { return !entry.second->charges.empty(); });
  return admitted == kPods ? kPods / taken.count() : 0;
}

}  // namespace
}  // namespace amvgpu

int main() {
  std::array<double, 3> rates{};
  std::generate(rates.begin(), rates.end(), amvgpu::AdmissionsPerSecond);
  std::sort(rates.begin(), rates.end());
  const bool met = rates[1] >= amvgpu::kLeastPerSecond;
  fmt::print("{:<58}{:>8.0f}  >= {:<6}{}\n", "policy/ alone, admissions a second", rates[1],
             amvgpu::kLeastPerSecond, met ? "ok" : "MISSED");
  return met ? 0 : 1;
}
