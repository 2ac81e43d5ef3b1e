// Random histories of pods, Jobs, lost writes, late watches and restarts. The API server and the
// checker here are written apart from the cache.
#include <cstdlib>
#include <deque>
#include <random>

#include "api/names.h"
#include "base/text.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/decide/gating.h"
#include "scheduler/scheduler.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

constexpr int kCardMiB = 196592;

constexpr int kBorrowingLimit = 300;  // percent of a card

enum class Quotas { kNone, kProjects, kKueue, kFlavors };

// A pod's peak over time of a sum over its shares, from its booking annotation.
template <typename Weigh>
double PeakOf(const ClusterPod& pod, const std::string& allocated, const Weigh& weigh) {
  const std::vector<std::string_view> slots = Split(allocated, ';');
  double running = 0;
  double peak = 0;
  for (size_t i = 0; i < pod.containers.size(); ++i) {
    double now = running;
    for (const std::string& share : SplitList(slots[i], ':'))
      now += weigh(SplitList(share), pod.containers[i]);
    peak = std::max(peak, now);
    if (pod.containers[i].role != Role::kInit) running = now;
  }
  return peak;
}

double MemoryInCards(const std::vector<std::string>& share, const Container& /*container*/) {
  return std::stod(share[2]) / kCardMiB;
}
double CoresInCards(const std::vector<std::string>& /*share*/, const Container& container) {
  return container.limits.contains(names::kGpuCores)
             ? std::stod(container.limits.at(names::kGpuCores)) / 100
             : 1;
}

class History {
 public:
  History(unsigned seed, Quotas quotas) : random_(seed), quotas_(quotas) { Restart(); }

  void Step() {
    scheduler_.SetTime(now() + Below(400));
    const int event = Below(100);
    if (event < 11 && quotas_ == Quotas::kFlavors) Create();  // it has twice the nodes to fill
    if (event < 11) return Create();
    if (event < 14) return RunJobControllers();
    if (event < 32) return Schedule();
    if (event < 34) return ProposeVictims();
    if (event < 54) return Deliver();
    if (event < 66) return DecideAndCheckVictims();
    if (event < 84) return static_cast<void>(WriteOne(/*may_fail=*/true));
    if (event < 90) return Land();
    if (event < 96) return Stop();
    if (event < 98) return scheduler_.Tick();
    if (event < 99) return SetQuota(Below(2) == 0 ? "a" : "b", 100 + 25 * Below(5));
    Restart();
  }

  void ExpectInvariants() const { ASSERT_EQ(Outcome(cache().CheckInvariants()), "ok"); }

  // By the annotations of bound pods alone.
  void ExpectNoLimitExceeded() const {
    std::map<std::string, std::array<double, 3>> cards;
    std::map<std::string, double> cores;
    for (const auto& [uid, pod] : stored_) {
      if (pod.node.empty()) continue;
      const std::string& allocated = pod.annotations.at(names::kAllocated);
      cores[pod.name.ns + FlavorOf(pod.node)] += PeakOf(pod, allocated, CoresInCards);
      for (const char* id : {"gpu0", "gpu1"}) {
        for (size_t k = 0; k < 3 && allocated.find(id) != std::string::npos; ++k) {
          cards[pod.node + id][k] +=
              PeakOf(pod, allocated, [&](const auto& share, const Container&) {
                return share[0] != id ? 0 : k == 0 ? 1 : std::stoi(share[k + 1]);
              });
        }
      }
    }
    for (const auto& [card, amounts] : cards)
      ASSERT_TRUE(amounts[0] <= 10 && amounts[1] <= kCardMiB && amounts[2] <= 304) << card;
    for (const char* flavor : {"first", "second"})
      ASSERT_LE(has_kueue() ? cores[std::string("c") + flavor] : 0, kBorrowingLimit / 100.0 + 1e-9);
  }

  // With no more faults, and each pod ending soon after it is bound, every pod gets its turn.
  void ExpectAllToRunInTheEnd() {
    for (int round = 0; round < 500 && !(stored_.empty() && jobs_.empty()); ++round) {
      RunJobControllers();
      scheduler_.SetTime(now() + 3000);
      while (!in_flight_.empty()) Land();
      while (!events_.empty()) Deliver();
      scheduler_.Tick();
      for (int turns = 0; scheduler_.HasWork(); ++turns) {
        ASSERT_LT(turns, 10'000) << "decisions do not settle";
        DecideAndCheckVictims();
      }
      while (WriteOne(/*may_fail=*/false)) {
      }
      for (const auto& [uid, pod] : std::map(stored_)) {
        if (!stored_.contains(uid)) continue;
        if (!pod.node.empty() || pod.deleting) {
          Remove(uid, /*ends_job=*/!pod.deleting);
        } else if (!pod.gated && !asleep_.contains(uid)) {
          Schedule(pod);
        }
      }
    }
    EXPECT_THAT(stored_, IsEmpty());
    EXPECT_EQ(jobs_.size(), 0);
  }

  int binds = 0;
  int evictions = 0;
  int reclaims = 0;
  int suspensions = 0;
  int nominations = 0;

 private:
  struct Binding {
    std::string uid;
    std::string node;
    std::string allocated;
    Time sent;
  };

  struct Job {
    ClusterPod pod_template;
    bool suspended = false;
  };

  static constexpr int kJobSize = 2;

  const Cache& cache() const { return scheduler_.cache(); }
  Time now() const { return cache().now(); }
  bool has_kueue() const { return quotas_ >= Quotas::kKueue; }
  static std::string FlavorOf(const std::string& node) { return node < "n3" ? "first" : "second"; }

  std::vector<std::string_view> Nodes() const {
    if (quotas_ == Quotas::kFlavors) return {"n1", "n2", "n3", "n4"};
    return {"n1", "n2"};
  }

  int Below(int bound) { return static_cast<int>(random_() % bound); }

  ClusterPod* Any() {
    return stored_.empty()
               ? nullptr
               : &std::next(stored_.begin(), Below(static_cast<int>(stored_.size())))->second;
  }

  void Store(ClusterPod& pod) {
    pod.version = ++version_;
    events_.push_back(pod);
  }

  // With the rest of its group, which could never be complete again.
  void Remove(const std::string& uid, bool ends_job) {
    const std::string group = stored_.at(uid).owner.group;
    const std::string job = ends_job ? stored_.at(uid).owner.owner.name : "";
    if (jobs_.erase(job) > 0) scheduler_.RemoveObject(job);
    std::erase_if(stored_, [&](const auto& entry) {
      if (entry.first != uid && (group.empty() || entry.second.owner.group != group) &&
          (job.empty() || entry.second.owner.owner.name != job))
        return false;
      events_.push_back(entry.second);
      events_.back().phase = "gone";
      return true;
    });
  }

  void Create() {
    const auto slice = [&](Role role) {
      return Asking("c", 1 + Below(5) / 4, 1 + Below(kCardMiB / 2), 1 + Below(37), role);
    };
    ClusterPod pod{MakePod(std::to_string(++version_),
                           {Below(6) == 0 ? Asking("whole", 1) : slice(Role::kApp)})};
    if (pod.containers[0].name == "c" && Below(3) == 0)
      pod.containers.insert(pod.containers.begin(), slice(static_cast<Role>(Below(3))));
    pod.node.clear();
    pod.name.ns = std::array{"a", "b", "c"}[Below(3)];
    pod.priority = Below(3);
    pod.soft_constraints.own = Below(2) == 0;
    pod.annotations[names::kCardPolicy] =
        std::array{"spread", "binpack", "topology-aware"}[Below(3)];
    if (quotas_ != Quotas::kNone && Below(5) == 0) pod.owner = {.group = pod.uid, .group_size = 2};
    if (pod.owner.group.empty() && Below(5) == 0) {
      pod.owner.owner = {"Job", pod.uid};
      return StoreJob(jobs_[pod.uid] = {pod});
    }
    Submit(pod);
    if (pod.owner.group.empty()) return;
    pod.uid += "-twin";
    Submit(pod);
  }

  void Submit(ClusterPod pod) {
    ASSERT_EQ(Outcome(ReviewNewPod(cache(), pod)), "ok");
    Store(stored_[pod.uid] = made_[pod.uid] = pod);
  }

  void StoreJob(const Job& job) {
    const ClusterPod& pod = job.pod_template;
    json::value object = ParseJson(R"({"template": {"spec": {"containers":
        [{"resources": {"limits": {"amd.com/gpu": "1"}}}]}}})")
                             .value();
    object.as_object()["parallelism"] = kJobSize;
    object.as_object()["suspend"] = job.suspended;
    json::object metadata = {{"name", pod.uid}, {"namespace", pod.name.ns}, {"uid", pod.uid}};
    if (job.suspended) metadata["annotations"] = json::object{{names::kSuspendedFor, "room"}};
    scheduler_.UpdateObject("Job", {{"metadata", metadata}, {"spec", object}});
  }

  void Delete(ClusterPod& pod) {
    if (std::exchange(pod.deleting, true)) return;
    pod.gone_by = now() + 30'000;
    Store(pod);
  }

  // Kubernetes' own, and ours that resumes what we have suspended.
  void RunJobControllers() {
    for (const ObjectKey& key : OwnersToResume(scheduler_.SyncedCache())) {
      jobs_.at(key.name).suspended = false;
      StoreJob(jobs_.at(key.name));
    }
    for (const auto& [name, job] : jobs_) {
      int live = 0;
      for (auto& [uid, pod] : stored_) {
        if (pod.owner.owner.name != name) continue;
        if (job.suspended) Delete(pod);
        live += pod.deleting ? 0 : 1;
      }
      for (; live < kJobSize && !job.suspended; ++live) {
        ClusterPod pod = job.pod_template;
        pod.uid += fmt::format("-{}", ++version_);
        Submit(pod);
      }
    }
  }

  // kube-scheduler offers to evict a pod of a lower priority on each node, and does if we agree.
  void ProposeVictims() {
    const ClusterPod* const pod = Any();
    if (pod == nullptr || !pod->node.empty() || pod->gated || pod->deleting) return;
    std::vector<Proposal> proposals;
    for (const auto& [uid, other] : stored_) {
      if (!other.node.empty() && other.priority < pod->priority &&
          FindBy(proposals, &Proposal::node, other.node) == nullptr)
        proposals.push_back({other.node, {uid}});
    }
    const Proposal* const chosen =
        FindBy(proposals, &Proposal::node, scheduler_.Preempt(*pod, proposals));
    if (chosen == nullptr) return;
    ++nominations;
    Delete(stored_.at(chosen->victims.front()));
  }

  void SetQuota(const std::string& team, int percent) {
    nominal_[team] = percent;
    const auto define = [&](const char* kind, const std::string& name, const std::string& spec) {
      scheduler_.UpdateObject(
          kind, {{"metadata", {{"name", name}, {"namespace", team}, {"uid", kind + team + name}}},
                 {"spec", ParseJson(spec).value()}});
    };
    if (quotas_ == Quotas::kProjects && percent > 0)
      define("Project", team, fmt::format(R"({{"quota": {{"gpus": "{}0m"}}}})", percent));
    if (!has_kueue()) return;
    if (team == "b") nominal_[team] += 100;  // the cohort can then hold any one workload
    std::vector<std::string> flavors;
    for (const char* flavor : {"first", "second"}) {
      if (!flavors.empty() && quotas_ != Quotas::kFlavors) break;
      define("ResourceFlavor", flavor,
             fmt::format(R"({{"nodeLabels": {{"pool": "{}"}}}})", flavor));
      flavors.push_back(fmt::format(
          R"({{"name": "{}", "resources": [{{"name": "{}", "nominalQuota": {}, "borrowingLimit": {}}}]}})",
          flavor, names::kTotalCores, nominal_[team], kBorrowingLimit));
    }
    define("LocalQueue", "default", fmt::format(R"({{"clusterQueue": "{}"}})", team));
    define(
        "ClusterQueue", team,
        fmt::format(R"({{"cohortName": "all", "namespaceSelector": {{}}, "queueingStrategy": "{}",
        "preemption": {{"withinClusterQueue": "{}", "reclaimWithinCohort": "Any"}},
        "resourceGroups": [{{"coveredResources": ["{}"], "flavors": [{}]}}]}})",
                    team == "b" ? "StrictFIFO" : "BestEffortFIFO",
                    team == "a" ? "LowerOrNewerEqualPriority" : "LowerPriority", names::kTotalCores,
                    Join(flavors, ",")));
  }

  // The teams, each with a flavor, that use more than their quota, not counting pods that are on
  // their way out.
  std::set<std::string> Borrowers() const {
    std::map<std::string, std::array<double, 2>> use;
    for (const auto& [uid, info] : cache().pods()) {
      if (info->node == nullptr || info->leaves_by != 0) continue;
      const ClusterPod& pod = made_.at(std::string(uid.substr(uid.rfind("uid-"))));
      use[pod.name.ns + FlavorOf(info->node->name)][0] +=
          PeakOf(pod, EncodeBooking(info->allocations), has_kueue() ? CoresInCards : MemoryInCards);
      use[pod.name.ns + FlavorOf(info->node->name)][1] +=
          PeakOf(pod, EncodeBooking(info->allocations), CoresInCards);
    }
    std::set<std::string> borrowers;
    for (const auto& [team, amounts] : use) {
      if (std::max(amounts[0], amounts[1]) > nominal_.at(team.substr(0, 1)) / 100.0 + 1e-9)
        borrowers.insert(team);
    }
    return borrowers;
  }

  // Whether one of these pods is no longer to be evicted.
  bool IsUnmarked(const std::set<std::string>& marked) const {
    return std::ranges::any_of(marked, [&](const std::string& uid) {
      const PodInfo* const pod = cache().FindPod(uid);
      return pod != nullptr && !pod->eviction;
    });
  }

  void DecideAndCheckVictims() {
    const std::set<std::string> borrowers = Borrowers();
    std::set<std::string> marked;
    for (const auto& [uid, info] : cache().pods()) {
      if (info->eviction != nullptr) marked.emplace(uid);
    }
    const size_t nominated = cache().nominated().size();
    scheduler_.ScheduleOne();
    for (const auto& [uid, info] : cache().pods()) {
      if (info->eviction == nullptr || marked.contains(std::string(uid)) ||
          quotas_ == Quotas::kNone)
        continue;
      if (info->eviction->message.find(info->name.ns + "/") != std::string::npos)
        continue;  // by its own team
      ++reclaims;
      // A reservation that is dropped within the call gives its victims' use back to their team.
      EXPECT_TRUE(borrowers.contains(info->name.ns + FlavorOf(info->node->name)) ||
                  (nominated > 0 && !marked.empty() && IsUnmarked(marked)))
          << info->eviction->message;
    }
  }

  void Schedule() {
    if (const ClusterPod* const pod = Any(); pod != nullptr && pod->node.empty() && !pod->gated)
      Schedule(*pod);
  }

  void Schedule(const ClusterPod& pod) {
    const std::vector<std::string_view> passed = scheduler_.Filter(pod, Nodes()).passed;
    if (passed.empty()) {
      asleep_.insert(pod.uid);
      ClusterPod& stored = stored_.at(pod.uid);
      if (!std::exchange(stored.unschedulable, true)) Store(stored);
      return;
    }
    asleep_.erase(pod.uid);

    const std::string node(passed[Below(static_cast<int>(passed.size()))]);
    if (const auto allocated = scheduler_.Reserve(pod.uid, node); allocated.ok() && Below(8) != 0)
      in_flight_.push_back({pod.uid, node, EncodeBooking(*allocated), now()});
  }

  void Land() {
    if (in_flight_.empty()) return;
    const Binding binding = in_flight_.front();
    in_flight_.pop_front();
    const auto pod = stored_.find(binding.uid);
    if (pod == stored_.end() || !pod->second.node.empty() || pod->second.deleting ||
        now() > binding.sent + kBindTimeout)
      return;
    pod->second.node = binding.node;
    pod->second.annotations[names::kAllocated] = binding.allocated;
    Store(pod->second);
    ++binds;
  }

  void Deliver() {
    if (events_.empty()) return;
    if (events_.front().phase == "gone") {
      scheduler_.RemovePod(events_.front().uid);
    } else {
      scheduler_.UpdatePod(events_.front());
    }
    events_.pop_front();
  }

  void Stop() {
    if (const ClusterPod* const pod = Any())
      Remove(std::string(pod->uid), /*ends_job=*/Below(3) == 0);
  }

  bool WriteOne(bool may_fail) {
    const std::optional<Write> write = scheduler_.TakeWrite();
    if (!write) return false;
    const auto found = stored_.find(write->uid);
    StatusOr<std::optional<ClusterPod>> result =
        found == stored_.end() ? Error(StatusCode::kNotFound, "gone") : Unavailable("lost");
    if (found != stored_.end() && !(may_fail && Below(8) == 0)) {
      CarryOut(*write, found->second);
      if (!(may_fail && Below(8) == 0)) result = std::optional(found->second);
    }
    scheduler_.FinishWrite(*write, result);
    return true;
  }

  void CarryOut(const Write& write, ClusterPod& pod) {
    if (const auto* const reservation = std::get_if<WriteReservation>(&write.what)) {
      if (std::exchange(pod.annotations[names::kHold], reservation->annotation) !=
              reservation->annotation ||
          reservation->wake)
        asleep_.erase(pod.uid);
      pod.gated = pod.gated && !reservation->lift_gate;
    } else if (const auto* const condition = std::get_if<WriteCondition>(&write.what)) {
      pod.condition = condition->explanation.condition;
    } else if (const auto* const evict = std::get_if<Evict>(&write.what)) {
      EXPECT_TRUE(pod.priority < 2 || quotas_ != Quotas::kNone);
      ++evictions;
      Job* const job = evict->owner ? Find(jobs_, evict->owner->name) : nullptr;
      if (job == nullptr) return Delete(pod);
      suspensions += std::exchange(job->suspended, true) ? 0 : 1;
      StoreJob(*job);
    }
    Store(pod);
  }

  // The new leader lists only after the old one's Bindings have landed or timed out.
  void Restart() {
    while (!in_flight_.empty()) Land();
    events_.clear();
    scheduler_.StopLeading();
    scheduler_.SetTime(now() + 1);
    for (const auto& [name, job] : jobs_) StoreJob(job);
    for (const auto& [team, percent] : std::map(nominal_)) SetQuota(team, std::min(percent, 200));
    for (const std::string_view name : Nodes()) {
      ClusterNode node = NodeWith(std::string(name), {Mi300x(0), Mi300x(1)});
      node.labels["pool"] = FlavorOf(node.name);
      ASSERT_EQ(Outcome(scheduler_.UpdateNode(node)), "ok");
    }
    for (const auto& [uid, pod] : stored_) events_.push_back(pod);
    while (!events_.empty()) Deliver();
    scheduler_.StartLeading();
  }

  std::mt19937 random_;
  Quotas quotas_;
  std::map<std::string, int> nominal_ = {{"a", 150}, {"b", 150}, {"c", 0}};  // percent of a card
  std::map<std::string, ClusterPod> made_;
  std::map<std::string, Job> jobs_;
  Scheduler scheduler_{{.serves_kueue = true}};
  std::map<std::string, ClusterPod> stored_;
  std::deque<ClusterPod> events_;
  std::deque<Binding> in_flight_;
  std::set<std::string> asleep_;  // rejected, and not tried again until they are written to
  std::uint64_t version_ = 0;
};

class Histories : public testing::TestWithParam<Quotas> {};

TEST_P(Histories, NoLimitIsExceededNoOwnerIsEvictedAndNoPodIsForgotten) {
  const char* const asked = std::getenv("AMVGPU_HISTORIES");
  const int count = asked == nullptr ? 100 : std::stoi(asked);
  int binds = 0;
  int evictions = 0;
  int reclaims = 0;
  int suspensions = 0;
  int nominations = 0;
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    History history(seed, GetParam());
    for (int step = 0; step < 500 && !HasFailure(); ++step) {
      history.Step();
      history.ExpectNoLimitExceeded();
      history.ExpectInvariants();
    }
    binds += history.binds;
    evictions += history.evictions;
    reclaims += history.reclaims;
    suspensions += history.suspensions;
    nominations += history.nominations;
    history.ExpectAllToRunInTheEnd();
  }
  EXPECT_GT(binds, 5 * count);
  EXPECT_GT(evictions, count);
  EXPECT_GT(GetParam() == Quotas::kNone ? nominations : suspensions, 0);
  EXPECT_EQ(reclaims > count / 2, GetParam() != Quotas::kNone);
}

std::string NameOfRun(const testing::TestParamInfo<Quotas>& run) {
  return std::array{"Priorities", "Projects", "Kueue", "Flavors"}[run.index];
}

INSTANTIATE_TEST_SUITE_P(, Histories,
                         testing::Values(Quotas::kNone, Quotas::kProjects, Quotas::kKueue,
                                         Quotas::kFlavors),
                         NameOfRun);

}  // namespace
}  // namespace amvgpu
