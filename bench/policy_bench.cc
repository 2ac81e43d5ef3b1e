// Measures the scheduler alone, as lines for table.py. docs/performance.md gives the method.
#include <malloc.h>

#include <algorithm>
#include <chrono>

#include "api/booking.h"
#include "api/names.h"
#include "api/registration.h"
#include "scheduler/scheduler.h"

namespace amvgpu {
namespace {

struct Size {
  int nodes;  // of 8 cards
  int projects;
  int pods;
};

constexpr Size kBase{.nodes = 500, .projects = 100, .pods = 2500};

struct Measured {
  double seconds;  // for each pod
  double bytes;
};

void AddNode(Scheduler& scheduler, int number) {
  std::vector<Device> cards(8, {.slots = 10,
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
                    .annotations = {{names::kRegistration, EncodeDevices(cards)}},
                    .allocatable = {{names::kGpu, "80"}}}};
  node.resources = ResourceListOfNode({{"cpu", 192'000}});
  scheduler.UpdateNode(node).IgnoreError();
}

void AddProject(Scheduler& scheduler, const std::string& name, const std::string& gpus,
                const std::string& cpus = "100") {
  scheduler.UpdateObject("Project",
                         {{"metadata", {{"name", name}, {"uid", name}}},
                          {"spec", json::object{{"quota", {{"gpus", gpus}, {"cpu", cpus}}}}}});
}

struct Gang {
  std::string name;  // empty for a pod that starts alone
  int size = 0;
};

ClusterPod AddPod(Scheduler& scheduler, const std::string& project, int priority, int mib,
                  int percent, const Gang& gang = {}) {
  const StringMap limits = {{names::kGpu, "1"},
                            {names::kGpuMemory, std::to_string(mib)},
                            {names::kGpuCores, std::to_string(percent)}};
  const size_t number = scheduler.cache().pods().size();
  ClusterPod pod{{.uid = fmt::format("{:036}", number),
                  .name = {project, fmt::format("pod-{}", number)},
                  .containers = {{.limits = limits}}}};
  pod.gated = true;
  pod.priority = priority;
  pod.owner.group = gang.name;
  pod.owner.group_size = gang.size;
  pod.requests = {{"cpu", 1000}};
  scheduler.UpdatePod(pod);
  return pod;
}

void Run(Scheduler& scheduler, ClusterPod& pod) {
  const PodInfo& info = *scheduler.cache().FindPod(pod.uid);
  pod.gated = false;
  pod.node = info.node->name;
  pod.annotations[names::kAllocated] = EncodeBooking(info.allocations);
  pod.phase = "Running";
  ++pod.version;
  scheduler.UpdatePod(pod);
}

std::string Team(int number) { return fmt::format("team-{}", number); }

template <typename Work>
double SecondsFor(const Work& work) {
  const auto started = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

void DecideAll(Scheduler& scheduler) {
  while (scheduler.HasWork()) scheduler.ScheduleOne();
}

// Each of the last `pods` must get room.
double SecondsToAdmit(Scheduler& scheduler, int pods) {
  const double seconds = SecondsFor([&] { DecideAll(scheduler); });
  for (size_t i = scheduler.cache().pods().size() - pods; i < scheduler.cache().pods().size();
       ++i) {
    if (!scheduler.cache().FindPod(fmt::format("{:036}", i))->charges.empty()) continue;
    fmt::print(stderr, "policy_bench: pod {} was not admitted\n", i);
    std::exit(2);
  }
  return seconds / pods;
}

void Populate(Scheduler& scheduler, const Size& size, const std::string& quota) {
  for (int i = 0; i < size.nodes; ++i) AddNode(scheduler, i);
  for (int i = 0; i < size.projects; ++i) AddProject(scheduler, Team(i), quota);
}

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// Slices of three sizes and three priorities.
Measured AdmitAll(const Size& size) {
  const double before = HeapBytes();
  Scheduler scheduler({});
  scheduler.SetTime(1);
  Populate(scheduler, size, "2.5");
  for (int i = 0; i < size.pods; ++i)
    AddPod(scheduler, Team(i % size.projects), i / size.projects % 3, 8192 << i % 3, 10);
  scheduler.StartLeading();
  const double seconds = SecondsToAdmit(scheduler, size.pods);
  return {seconds, HeapBytes() - before};
}

// Keep the result while measuring. Or else malloc would sort all that memory within the
// measurement.
[[nodiscard]] std::vector<ClusterPod> FillWithBorrowers(Scheduler& scheduler, const Size& size,
                                                        int on_each_card) {
  scheduler.SetTime(1);
  Populate(scheduler, size, "0.1");
  std::vector<ClusterPod> borrowers(8 * size.nodes * on_each_card);
  int number = 0;
  for (ClusterPod& pod : borrowers)
    pod = AddPod(scheduler, Team(number++ % size.projects), 0, 8192, 100 / on_each_card);
  scheduler.StartLeading();
  SecondsToAdmit(scheduler, number);
  for (ClusterPod& pod : borrowers) Run(scheduler, pod);
  return borrowers;
}

// Borrowers run on every card and leave no room, and then a project takes back its own, with pods
// that each need so many victims.
template <int kVictims>
Measured Reclaim(const Size& size) {
  constexpr int kReclaims = 40;
  const int on_each_card = size.pods / kBase.pods;
  Scheduler scheduler({});
  AddProject(scheduler, "owner", std::to_string(kReclaims));
  const std::vector<ClusterPod> borrowers = FillWithBorrowers(scheduler, size, on_each_card);
  for (int i = 0; i < kReclaims; ++i)
    AddPod(scheduler, "owner", 0, 8192, kVictims * 100 / on_each_card);
  return {SecondsToAdmit(scheduler, kReclaims)};
}

// One gang of whole cards, each of which four borrowers have. The time is that of the whole gang.
Measured ReclaimForGang(const Size& size) {
  Scheduler scheduler({});
  AddProject(scheduler, "owner", std::to_string(size.pods), std::to_string(size.pods));
  const std::vector<ClusterPod> borrowers = FillWithBorrowers(scheduler, size, 4);
  for (int i = 0; i < size.pods; ++i)
    AddPod(scheduler, "owner", 0, 196'608, 100, {"gang", size.pods});
  return {SecondsToAdmit(scheduler, size.pods) * size.pods};
}

// All cards are taken, and gangs of two wait. Then pods without GPUs end.
Measured EndOtherPods(const Size& size) {
  constexpr int kEnds = 20;
  Scheduler scheduler({});
  const std::vector<ClusterPod> borrowers = FillWithBorrowers(scheduler, size, 1);
  for (int i = 0; i < size.pods; ++i)
    AddPod(scheduler, Team(0), 0, 196'608, 100, {fmt::format("gang-{}", i / 2), 2});
  for (int i = 0; i < kEnds; ++i) {
    const std::string name = fmt::format("web-{}", i);
    ClusterPod pod{
        {.uid = name, .name = {"web", name}, .containers = {{}}, .node = "gpu-node-0000"}};
    pod.requests = {{"cpu", 1000}};
    scheduler.UpdatePod(pod);
  }
  DecideAll(scheduler);
  return {SecondsFor([&] {
            for (int i = 0; i < kEnds; ++i) {
              scheduler.RemovePod(fmt::format("web-{}", i));
              DecideAll(scheduler);
            }
          }) /
          kEnds};
}

Measured Median(Measured (*measure)(const Size&), const Size& size) {
  std::array<Measured, 3> costs{};
  std::generate(costs.begin(), costs.end(), [&] { return measure(size); });
  std::ranges::sort(costs, {}, &Measured::seconds);
  return costs[1];
}

void ReportGrowth() {
  const Measured admit = Median(AdmitAll, kBase);
  const Measured reclaim = Median(Reclaim<1>, kBase);
  for (const auto& [name, dimension] :
       {std::pair("nodes", &Size::nodes), {"pods", &Size::pods}, {"queues", &Size::projects}}) {
    Size size = kBase;
    size.*dimension *= 10;
    const Measured more = Median(AdmitAll, size);
    fmt::print("policy.{}_time\t{}\tfrom {:.0f} us\n", name, more.seconds / admit.seconds,
               1e6 * admit.seconds);
    const std::string several =
        dimension != &Size::pods
            ? ""
            : fmt::format("; for 5 victims: {:.0f} us", 1e6 * Median(Reclaim<5>, size).seconds);
    fmt::print("policy.{}_eviction\t{}\tfrom {:.0f} us{}\n", name,
               Median(Reclaim<1>, size).seconds / reclaim.seconds, 1e6 * reclaim.seconds, several);
    fmt::print("policy.{}_memory\t{}\tfrom {:.1f} MiB\n", name, more.bytes / admit.bytes,
               admit.bytes / (1 << 20));
  }
  const Size all{10 * kBase.nodes, 10 * kBase.projects, 10 * kBase.pods};
  fmt::print("policy.all_time\t{}\t\n", 10 * Median(AdmitAll, all).seconds / admit.seconds);
}

void ReportGangs() {
  const auto seconds = [](int pods) {
    return Median(ReclaimForGang, {.nodes = pods / 4, .projects = 1, .pods = pods}).seconds;
  };
  const double large = seconds(1024);
  fmt::print("gangs.reclaim\t{}\t\n", large);
  fmt::print("gangs.growth\t{}\t\n", seconds(4096) / large);
  fmt::print("gangs.other_pod_ends\t{}\t\n",
             1000 * EndOtherPods({.nodes = 2500, .projects = 1, .pods = 1000}).seconds);
}

void ReportRate() {
  fmt::print("policy.admissions\t{}\t\n",
             1 / Median(AdmitAll, {.nodes = 1000, .projects = 1000, .pods = 50'000}).seconds);
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) {
  if (argc > 1 && argv[1] == std::string_view("gangs")) {
    amvgpu::ReportGangs();
    return 0;
  }
  amvgpu::ReportRate();
  amvgpu::ReportGrowth();
}
