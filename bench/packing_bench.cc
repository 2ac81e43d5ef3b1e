// Replays a week of work through the scheduler, with a simulated clock, and prints lines for
// table.py. docs/performance.md gives the method.
#include <algorithm>
#include <array>
#include <list>

#include "api/names.h"
#include "api/registration.h"
#include "base/check.h"
#include "bench/packing_week.h"
#include "console/plan/planner.h"

namespace amvgpu::packing {
namespace {

using console::PlannedPod;

enum class Sharing : std::uint8_t { kWholeGpus, kFixedSlices, kElastic };

constexpr int kStepMinutes = 5;
constexpr int kCheckpointMinutes = 30;
constexpr int kRestartMinutes = 5;  // of a server that loads its model again
constexpr std::array kTeams = {"notebooks", "serving", "training"};  // by Kind
constexpr std::array kQuotas = {"8", "8", "16"};

Time TimeAt(int minute) { return 1'767'225'600'000 + Time{minute} * 60'000; }

struct Outcome {
  double useful_hours = 0;
  std::array<int, kTeams.size()> jobs{};
  std::array<double, kTeams.size()> waited_minutes{};
};

// A job that has arrived, and has not ended.
struct Progress {
  const Job* job;
  PlannedPod* pod = nullptr;  // null while a notebook that was reclaimed is not in use
  int mib = 0;                // of that pod
  int restarts = 0;           // of that pod, as far as they have been dealt with
  size_t period = 0;
  int done_minutes = 0;  // of the period, and then of its pause
  int warms_up_minutes = 0;

  const Period& now() const { return job->periods[period]; }
  bool pauses() const { return done_minutes >= now().minutes; }
  bool runs() const { return pod != nullptr && pod->state == PlannedPod::State::kRunning; }
};

class Replay {
 public:
  explicit Replay(Sharing sharing) : sharing_(sharing), planner_(Settings()) {
    for (int i = 0; i < kNodes; ++i) AddNode(fmt::format("node{}", i));
    for (size_t i = 0; i < kTeams.size(); ++i) {
      json::object spec = {{"quota", json::object{{"gpus", kQuotas[i]}}}};
      if (sharing == Sharing::kElastic) spec["idleTimeoutSeconds"] = 3600;
      planner_.scheduler().UpdateObject(
          "Project", {{"metadata", {{"name", kTeams[i]}, {"uid", kTeams[i]}}}, {"spec", spec}});
    }
  }

  Outcome Run(const std::vector<Job>& week) {
    auto next = week.begin();
    for (minute_ = 0; minute_ < kMinutesInWeek; minute_ += kStepMinutes) {
      planner_.AdvanceTo(TimeAt(minute_));
      for (; next != week.end() && next->arrival <= minute_; ++next) {
        ++outcome_.jobs[static_cast<size_t>(next->kind)];
        live_.push_back({&*next});
      }
      for (Progress& it : live_) AskForRoom(it);
      AMVGPU_CHECK(planner_.Settle().ok());
      planner_.TakeWarnings();
      live_.remove_if([&](Progress& it) { return !Advance(it); });
    }
    AMVGPU_CHECK(planner_.cache().CheckInvariants().ok());
    return outcome_;
  }

 private:
  void AddNode(const std::string& name) {
    std::vector<Device> cards(kCardsPerNode, {.slots = 10,
                                              .memory = MiB{kCardMiB},
                                              .cus = Cus{304},
                                              .type = "AMD Instinct MI300X",
                                              .healthy = true,
                                              .cu_unit = 8});
    for (size_t i = 0; i < cards.size(); ++i) cards[i].id = fmt::format("{}-{}", name, i);
    ClusterNode node{{.uid = name,
                      .name = name,
                      .annotations = {{names::kRegistration, EncodeDevices(cards)}},
                      .allocatable = {{names::kGpu, "80"}}}};
    node.resources = ResourceListOfNode({});
    AMVGPU_CHECK(planner_.scheduler().UpdateNode(node).ok());
  }

  void CreatePod(Progress& it) {
    const Job& job = *it.job;
    // A slice that cannot grow must be made for its peak.
    it.mib = sharing_ == Sharing::kElastic ? it.now().mib
                                           : std::ranges::max(job.periods, {}, &Period::mib).mib;
    StringMap limits = {{names::kGpu, std::to_string(job.cards)}};
    if (sharing_ != Sharing::kWholeGpus && job.kind != Kind::kTraining) {
      limits[names::kGpuMemory] = std::to_string(it.mib);
      limits[names::kGpuCores] = std::to_string(job.percent);
    }
    const std::string name = fmt::format("job-{}", planner_.pods().size());
    ClusterPod pod{{.name = {kTeams[static_cast<size_t>(job.kind)], name},
                    .containers = {{.name = "main", .limits = limits}},
                    .has_controller = true}};
    pod.can_be_moved = true;
    pod.owner.owner = {"Benchmark", name};
    if (sharing_ == Sharing::kElastic && job.kind == Kind::kServing)
      pod.owner.options.elasticity.movable = true;
    std::vector<std::string> warnings;
    it.pod = &planner_.Create(std::move(pod), /*skips_webhook=*/false, warnings);
    it.restarts = 0;
    AMVGPU_CHECK(it.pod->is_live());
  }

  void DeletePod(Progress& it) {
    if (it.pod != nullptr)
      planner_.End(*std::exchange(it.pod, nullptr), PlannedPod::State::kRemoved);
  }

  // As its user, or its node, would.
  void Annotate(const Progress& it, const char* key, const std::string& value) {
    it.pod->pod.annotations[key] = value;
    if (value.empty()) it.pod->pod.annotations.erase(key);
    planner_.scheduler().UpdatePod(it.pod->pod);
  }

  void AskForRoom(Progress& it) {
    if (it.pauses()) return;
    if (it.pod == nullptr) return CreatePod(it);
    if (sharing_ != Sharing::kElastic || !it.runs() || it.mib == it.now().mib) return;
    it.mib = it.now().mib;
    Annotate(it, names::kResize, EncodeWantedSizes({{"main", {.memory = MiB{it.mib}}}}));
  }

  void NoteRestart(Progress& it) {
    const int restarts = it.pod->preemptions + it.pod->moves;
    if (std::exchange(it.restarts, restarts) == restarts) return;
    if (it.pauses()) return DeletePod(it);
    if (it.job->kind == Kind::kServing) {
      it.warms_up_minutes = kRestartMinutes;
      return;
    }
    const int lost =
        it.job->kind == Kind::kTraining ? it.done_minutes % kCheckpointMinutes : it.done_minutes;
    it.done_minutes -= lost;
    outcome_.useful_hours -= CardsNeededBy(it) * lost / 60;
  }

  static double CardsNeededBy(const Progress& it) {
    return it.job->cards *
           std::max(it.job->percent / 100.0, static_cast<double>(it.now().mib) / kCardMiB);
  }

  // Lets one step pass. Returns false once the job has ended.
  bool Advance(Progress& it) {
    if (it.pod != nullptr) NoteRestart(it);
    // A notebook that cannot grow where it is starts again elsewhere.
    if (const auto status = it.runs() ? ReadResizeStatus(it.pod->pod) : std::nullopt;
        status && status->state == ResizeStatus::State::kRefused)
      DeletePod(it);
    const bool paused = it.pauses();
    if (!paused && (!it.runs() || it.warms_up_minutes > 0)) {
      if (it.runs()) it.warms_up_minutes -= kStepMinutes;
      outcome_.waited_minutes[static_cast<size_t>(it.job->kind)] += kStepMinutes;
      return true;
    }
    if (!paused) outcome_.useful_hours += CardsNeededBy(it) * kStepMinutes / 60;
    it.done_minutes += kStepMinutes;
    if (it.done_minutes >= it.now().minutes + it.now().pause_minutes) {
      it.done_minutes = 0;
      if (++it.period == it.job->periods.size()) {
        DeletePod(it);
        return false;
      }
    }
    if (sharing_ == Sharing::kElastic && it.runs() && paused != it.pauses())
      Annotate(it, names::kIdleSince,
               it.pauses() ? FormatTime(TimeAt(minute_ + kStepMinutes)) : "");
    return true;
  }

  const Sharing sharing_;
  console::Planner planner_;
  std::list<Progress> live_;
  int minute_ = 0;
  Outcome outcome_;
};

double ReportWeek(const char* name, Sharing sharing, const std::vector<Job>& week) {
  const Outcome outcome = Replay(sharing).Run(week);
  std::string waits = "mean minutes waited:";
  for (size_t i = 0; i < kTeams.size(); ++i)
    waits += fmt::format(" {} {:.0f}", kTeams[i], outcome.waited_minutes[i] / outcome.jobs[i]);
  fmt::print("packing.{}\t{}\t{}\n", name, outcome.useful_hours, waits);
  return outcome.useful_hours;
}

}  // namespace
}  // namespace amvgpu::packing

int main() {
  using namespace amvgpu::packing;  // NOLINT(google-build-using-namespace)
  const std::vector<Job> week = DrawWeek(1);
  ReportWeek("whole", Sharing::kWholeGpus, week);
  const double fixed = ReportWeek("fixed", Sharing::kFixedSlices, week);
  const double elastic = ReportWeek("elastic", Sharing::kElastic, week);
  fmt::print("packing.gain\t{}\t\n", elastic / fixed);
  return 0;
}
