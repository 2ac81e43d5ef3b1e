// The two promises of quotas, in random histories with Jobs that fail, retry and are edited, and
// with ResourceQuotas, disruption budgets and lost nodes. The controllers and the checker here are
// written apart from the scheduler, and count in percent of a card.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "api/booking.h"
#include "api/names.h"
#include "api/reasons.h"
#include "scheduler/cache/balances.h"
#include "scheduler/cache/gangs.h"
#include "scheduler/scheduler.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu {
namespace {

// Project p has the children b and c. Namespace x has no Project.
const std::map<std::string, int> kEnsured = {
    {"a", 200}, {"b", 150}, {"c", 100}, {"p", 300}, {"x", 0}};
constexpr int kLimitOfA = 400;
constexpr int kCoresQuotaOfC = 200;  // a ResourceQuota on GPUs, which we keep
constexpr int kPodsQuotaOfB = 4;     // one on pods, which the API server keeps

class PromiseHistory {
 public:
  PromiseHistory(unsigned seed, const Settings& settings) : random_(seed), scheduler_(settings) {
    scheduler_.SetTime(1'000'000);
    for (const char* project : {"a", "b", "c", "p"}) weights_[project] = Any({0, 1, 1, 2, 5});
    Restart();
  }

  void Step() {
    const int event = Below(20);
    if (event < 5) Submit(Any<std::string>({"a", "b", "c", "x"}), Any({25, 50, 100}), Below(3), "");
    if (event >= 5 && event < 10) CreateJob();
    if (event >= 10 && event < 16) EndAPod(/*succeeds=*/event < 13);
    if (event == 16) EditAJob();
    if (event == 17 || event == 18) LoseOrRegainNode();
    if (event == 19) Restart();
    Run(1 + Below(3));
  }

  // Longer than any back-off.
  void ComeToRest() {
    const int before = evictions;
    Run(70);
    ASSERT_LE(evictions - before, 2 * std::ssize(pods_) + 8)
        << "workloads pre-empt each other in a loop";
  }

  // While nothing else happens, pre-emptions end. But past use goes on changing the shares, and
  // gangs that take turns under the quota on pods go on changing which pods exist.
  void ExpectPreemptionsToEnd() {
    if (cache().settings().half_life_seconds > 0) return;
    const int earlier_yields = yields;
    Run(140);
    if (std::ranges::any_of(jobs_, [](const auto& it) { return it.second.suspended; })) return;
    const int before = evictions;
    Run(300);
    if (yields > earlier_yields) return;
    ++idle_periods;
    ASSERT_EQ(evictions, before) << "idle steps add pre-emptions";
  }

  void ExpectPromisesKept() {
    const std::map<const Queue*, WorkloadCounts> counts = CountWorkloads(cache());
    for (const auto& [uid, pod] : pods_) {
      const int members = CountStartingWith(pod);
      if (!pod.object.node.empty() || members == 0 || !IsAllowed(pod, members)) continue;
      const PodInfo& info = *cache().FindPod(uid);
      const Condition& why = info.scheduling->explanation->condition;
      const bool may_wait_by_rule =
          why.reason == reasons::kBackingOff || why.reason == reasons::kSuspended ||
          (why.reason == reasons::kRoomIsReserved && !cache().backfill().empty());
      if (may_wait_by_rule) continue;
      ++waits;
      ASSERT_LT(CountPlaces(pod, /*reclaims=*/false), members)
          << uid << " fits, but " << why.message;
      const std::string& ns = pod.object.name.ns;
      if (Used(ns) + members * pod.percent > kEnsured.at(ns)) continue;
      ++ensured_waits;
      ASSERT_LT(CountPlaces(pod, /*reclaims=*/true), members)
          << uid << " is ensured, but " << why.message;
      ASSERT_TRUE(why.reason == reasons::kNoCardFits ||
                  counts.at(info.workload->queue).starved != nullptr)
          << uid << why.message;
    }
  }

  // With every node back and each pod succeeding soon, no Job is left incomplete or suspended.
  void ExpectAllToFinish() {
    while (!lost_node_.empty()) LoseOrRegainNode();
    for (int round = 0; round < 3000 && !(pods_.empty() && jobs_.empty()); ++round) {
      EndAPod(/*succeeds=*/true);
      Run(1);
    }
    EXPECT_EQ(pods_.size() + jobs_.size(), 0);
  }

  int evictions = 0;
  int yields = 0;
  int waits = 0;
  int ensured_waits = 0;
  int idle_periods = 0;

 private:
  struct StoredPod {
    ClusterPod object;
    int percent;
    std::string card;
  };
  struct StoredJob {
    std::string ns;
    int percent;
    int parallelism;
    int completions;
    Time created;
    int priority = 0;
    int succeeded = 0;
    int failed_indexes = 0;
    bool suspended = false;

    int Width() const {
      return std::clamp(completions - succeeded - failed_indexes, 0, parallelism);
    }
    bool is_gang() const { return ns != "x" && completions <= parallelism; }
  };

  const Cache& cache() const { return scheduler_.cache(); }
  int Below(int bound) { return static_cast<int>(random_() % bound); }
  template <typename Item>
  Item Any(std::initializer_list<Item> items) {
    return items.begin()[Below(static_cast<int>(items.size()))];
  }

  template <typename Test>
  int Sum(const Test& weigh) const {
    int sum = 0;
    for (const auto& [uid, pod] : pods_) sum += pod.object.deleting ? 0 : weigh(pod);
    return sum;
  }
  int Used(const std::string& ns) const {
    if (ns == "p") return Used("b") + Used("c");
    return Sum([&](const StoredPod& it) {
      return it.object.name.ns == ns && !it.card.empty() ? it.percent : 0;
    });
  }
  int CountPodsOf(const std::string& job, bool only_placed = false) const {
    return Sum([&](const StoredPod& it) {
      return it.object.owner.owner.name == job && (!only_placed || !it.card.empty()) ? 1 : 0;
    });
  }

  // ---- The checker

  // 0 while its gang lacks pods.
  int CountStartingWith(const StoredPod& pod) const {
    const std::string& name = pod.object.owner.owner.name;
    const StoredJob* const job = Find(jobs_, name);
    if (job == nullptr || !job->is_gang() || CountPodsOf(name, /*only_placed=*/true) > 0) return 1;
    return CountPodsOf(name) < job->Width() ? 0 : job->Width();
  }

  bool IsAllowed(const StoredPod& pod, int members) const {
    const std::string& ns = pod.object.name.ns;
    return Used(ns) + members * pod.percent <= (ns == "a"   ? kLimitOfA
                                                : ns == "c" ? kCoresQuotaOfC
                                                            : 1'000'000);
  }

  // A Project's pod surely borrows if its Project would still be at its quota without all that it
  // has on this card.
  bool IsSurelyReclaimable(const StoredPod& holder, const std::string& by) const {
    const std::string& ns = holder.object.name.ns;
    const bool is_outside_family = (ns == "b" || ns == "c") && by == "a";
    const StoredJob* const job = Find(jobs_, holder.object.owner.owner.name);
    const int there = Sum([&](const StoredPod& it) {
      return it.card == holder.card && it.object.name.ns != "x" ? it.percent : 0;
    });
    return ns == "x" ||
           (ns != by && (job == nullptr || !job->is_gang()) && there == holder.percent &&
            Used(ns) > kEnsured.at(ns) && (!is_outside_family || Used("p") > kEnsured.at("p")));
  }

  int CountPlaces(const StoredPod& pod, bool reclaims) const {
    int places = 0;
    for (const std::string node : {"n1", "n2", "n3"}) {
      for (const char* id : {"gpu0", "gpu1"}) {
        const int taken = Sum([&](const StoredPod& it) {
          // Each eviction can end a Project's borrowing, so a gang counts only on namespace x.
          const bool goes =
              reclaims && (CountStartingWith(pod) == 1 ? IsSurelyReclaimable(it, pod.object.name.ns)
                                                       : it.object.name.ns == "x");
          return it.card == node + id && !goes ? it.percent : 0;
        });
        places += node == lost_node_ ? 0 : (100 - taken) / pod.percent;
      }
    }
    return places;
  }

  // ---- The cluster

  void Publish(StoredPod& pod) {
    pod.object.version = ++version_;
    scheduler_.UpdatePod(pod.object);
  }

  void Remove(const std::string& uid) {
    scheduler_.RemovePod(uid);
    pods_.erase(uid);
  }

  // On a lost node it stays.
  void Delete(StoredPod& pod) {
    if (pod.card.empty() || pod.object.node != lost_node_)
      return Remove(std::string(pod.object.uid));
    if (std::exchange(pod.object.deleting, true)) return;
    pod.object.gone_by = cache().now() + 30'000;
    Publish(pod);
  }

  bool Submit(const std::string& ns, int percent, int priority, const std::string& job,
              const std::string& name = "") {
    if (ns == "b" &&
        Sum([](const StoredPod& it) { return it.object.name.ns == "b" ? 1 : 0; }) >= kPodsQuotaOfB)
      return false;
    const std::string uid = fmt::format("{}{}", ns, ++version_);
    ClusterPod pod = ReadClusterPod(PodOf(ns + "/" + (name.empty() ? uid : name), percent)
                                        .Priority(priority)
                                        .Label("app", percent == 50 ? "web" : "batch"));
    pod.uid = uid;
    pod.gated = true;
    pod.created = cache().now();
    if (!job.empty()) pod.owner.owner = {"Job", job};
    Publish(pods_[uid] = {pod, percent});
    return true;
  }

  void Define(json::value object) {
    json::object& metadata = object.at("metadata").as_object();
    metadata["uid"] = AsString(metadata["name"]);
    const std::string kind = AsString(At(object, {"kind"}));
    kind == "ResourceQuota" ? scheduler_.UpdateResourceQuota(ReadResourceQuota(object))
                            : scheduler_.UpdateObject(kind, object);
  }

  void PublishJob(const std::string& name) {
    const StoredJob& job = jobs_.at(name);
    json::value object =
        PodOf(job.ns + "/" + name, job.percent)
            .Job(job.parallelism, {{"completions", job.completions}, {"suspend", job.suspended}});
    object.at("metadata").as_object()["creationTimestamp"] = FormatTime(job.created);
    object.as_object()["status"] = {
        {"succeeded", job.succeeded},
        {"failedIndexes",
         job.failed_indexes == 0 ? "" : fmt::format("0-{}", job.failed_indexes - 1)}};
    Define(job.suspended ? Marked(object, "annotations", names::kSuspendedFor, "room") : object);
  }

  void CreateJob() {
    const std::string name = fmt::format("job{}", ++version_);
    const int width = 2 + Below(2);
    jobs_[name] = {Any<std::string>({"a", "b", "b", "c", "x"}),
                   Any({25, 50}),
                   width,
                   width + Any({0, 0, 2}),
                   cache().now(),
                   Any({0, 0, 1, 2})};
    if (jobs_[name].ns != "c" && Below(2) == 0) jobs_[name].percent = 100;
    PublishJob(name);
  }

  void EditAJob() {
    if (jobs_.empty()) return;
    auto& [name, job] = *std::next(jobs_.begin(), Below(static_cast<int>(jobs_.size())));
    job.parallelism = 1 + Below(3);
    PublishJob(name);
  }

  void EndAPod(bool succeeds) {
    std::vector<const StoredPod*> running;
    for (const auto& [uid, pod] : pods_) {
      if (!pod.card.empty() && !pod.object.deleting) running.push_back(&pod);
    }
    if (running.empty()) return;
    const ClusterPod pod = running[Below(static_cast<int>(running.size()))]->object;
    Remove(pod.uid);
    StoredJob* const job = Find(jobs_, pod.owner.owner.name);
    if (job == nullptr) return;
    (succeeds ? job->succeeded : job->failed_indexes) += succeeds ? 1 : Below(2);
    PublishJob(pod.owner.owner.name);
  }

  void PublishNode(const std::string& name) {
    ClusterNode node = ReadClusterNode(NodeOf(name, 2));
    node.uid = name;
    node.allocatable[names::kGpu] = "20";
    node.state = name == lost_node_ ? NodeState::kUnknown : NodeState::kReady;
    ASSERT_TRUE(scheduler_.UpdateNode(node).ok());
  }

  void LoseOrRegainNode() {
    const std::string node = lost_node_.empty() ? Any({"n1", "n2", "n3"}) : lost_node_;
    lost_node_ = lost_node_.empty() ? node : "";
    PublishNode(node);
    for (const auto& [uid, pod] : std::map(pods_)) {
      if (pod.object.node == node) Delete(pods_.at(uid));
    }
  }

  void Restart() {
    scheduler_.StopLeading();
    for (const char* node : {"n1", "n2", "n3"}) PublishNode(node);
    const auto project = [&](const char* name, const char* gpus, const char* more) {
      return ProjectOf(name, gpus, fmt::format(R"({}"weight": {})", more, weights_.at(name)));
    };
    for (const json::value& object :
         {project("a", "2", R"("limit": {"gpus": 4},)"), project("p", "3", ""),
          project("b", "1.5", R"("parent": "p", "minRunSeconds": 20,)"),
          project("c", "1", R"("parent": "p",)"),
          ObjectOf("ResourceQuota", "b/pods", R"({"hard": {"pods": 4}})"),
          ObjectOf("ResourceQuota", "c/cores", R"({"hard": {"limits.amd.com/gpucores": 200}})"),
          ObjectOf("PodDisruptionBudget", "x/web",
                   R"({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}})")})
      Define(object);
    for (const auto& [name, job] : jobs_) PublishJob(name);
    for (auto& [uid, pod] : pods_) Publish(pod);
    scheduler_.StartLeading();
  }

  // As the real one, it creates the pods of several Jobs in turns.
  void RunJobController() {
    for (const ObjectKey& key : OwnersToResume(scheduler_.SyncedCache())) {
      jobs_.at(key.name).suspended = false;
      PublishJob(key.name);
    }
    for (const auto& [uid, pod] : std::map(pods_)) {
      const std::string& name = pod.object.owner.owner.name;
      const StoredJob* const job = Find(jobs_, name);
      if (job != nullptr && CountPodsOf(name) > (job->suspended ? 0 : job->Width()))
        Delete(pods_.at(uid));
    }
    for (const auto& [name, job] : std::map(jobs_)) {
      if (job.Width() == 0 && jobs_.erase(name) > 0) scheduler_.RemoveObject(name);
    }
    for (bool made = true; std::exchange(made, false);) {
      for (const auto& [name, job] : jobs_)
        made |= !job.suspended && CountPodsOf(name) < job.Width() &&
                Submit(job.ns, job.percent, job.priority, name);
    }
  }

  void CarryOut(const Write& write, const Evict& evict) {
    const StoredPod pod = pods_.at(write.uid);
    ++(pod.card.empty() ? yields : evictions);
    if (evict.owner) {
      jobs_.at(evict.owner->name).suspended = true;
      return PublishJob(evict.owner->name);
    }
    Delete(pods_.at(write.uid));
    if (pod.object.owner.owner.name.empty())
      Submit(pod.object.name.ns, pod.percent, static_cast<int>(pod.object.priority), "",
             pod.object.name.name);
  }

  void CarryOut(const Write& write, const WriteReservation& reservation) {
    StoredPod& pod = pods_.at(write.uid);
    pod.object.annotations[names::kHold] = reservation.annotation;
    if (reservation.lift_gate) {
      const PodInfo& info = *cache().FindPod(write.uid);
      pod.card = info.node->name + info.allocations[0].shares[0].id;
      pod.object.gated = false;
      pod.object.node = info.node->name;
      pod.object.phase = "Running";
      pod.object.annotations[names::kAllocated] = EncodeBooking(info.allocations);
      ASSERT_LE(Sum([&](const StoredPod& it) { return it.card == pod.card ? it.percent : 0; }),
                100);
      ASSERT_TRUE(IsAllowed(pod, 0));
    }
    Publish(pod);
  }

  void CarryOut(const Write& write, const WriteCondition& condition) {
    pods_.at(write.uid).object.condition = condition.explanation.condition;
    Publish(pods_.at(write.uid));
  }

  void CarryOut(const Write& /*write*/, const auto& /*of_no_effect_here*/) {}

  void Run(int rounds) {
    for (; rounds > 0; --rounds) {
      scheduler_.SetTime(cache().now() + 5000);
      scheduler_.Tick();
      for (int turns = 0; turns == 0 || scheduler_.HasWork() || scheduler_.HasWriteDue(); ++turns) {
        ASSERT_LT(turns, 10'000) << "decisions do not settle";
        RunJobController();
        do scheduler_.ScheduleOne();
        while (scheduler_.HasWork() && !scheduler_.HasWriteDue());
        while (const std::optional<Write> write = scheduler_.TakeWrite()) {
          std::visit([&](const auto& what) { CarryOut(*write, what); }, write->what);
          scheduler_.FinishWrite(*write, std::optional<ClusterPod>());
        }
        RunJobController();
      }
    }
    ASSERT_EQ(cache().CheckInvariants(), OkStatus());
  }

  std::mt19937 random_;
  Scheduler scheduler_;
  std::map<std::string, StoredPod> pods_;
  std::map<std::string, StoredJob> jobs_;
  std::map<std::string, int> weights_;
  std::string lost_node_;
  std::uint64_t version_ = 0;
};

class Promises : public testing::TestWithParam<Settings> {};

TEST_P(Promises, NothingWaitsThatFitsOrIsEnsuredAndNothingLoops) {
  const char* const asked = std::getenv("AMVGPU_HISTORIES");
  const int count = asked == nullptr ? 25 : std::stoi(asked);
  int evictions = 0;
  int yields = 0;
  int waits = 0;
  int ensured_waits = 0;
  int idle_periods = 0;
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    PromiseHistory history(seed, GetParam());
    for (int step = 1; step <= 40 && !HasFailure(); ++step) {
      history.Step();
      if (step % 8 != 0) continue;
      history.ComeToRest();
      history.ExpectPromisesKept();
    }
    history.ExpectPreemptionsToEnd();
    history.ExpectAllToFinish();
    evictions += history.evictions;
    yields += history.yields;
    waits += history.waits;
    ensured_waits += history.ensured_waits;
    idle_periods += history.idle_periods;
  }
  EXPECT_GT(std::min(evictions, waits), count);
  EXPECT_GT(std::min(yields, ensured_waits), 0);
  EXPECT_GE(idle_periods, GetParam().half_life_seconds > 0 ? 0 : count / 4);
}

INSTANTIATE_TEST_SUITE_P(, Promises,
                         testing::Values(Settings{.reserve_after_seconds = 1'000'000}, Settings{},
                                         Settings{.fair_sharing = true},
                                         Settings{.fair_sharing = true, .half_life_seconds = 600}),
                         [](const auto& it) {
                           return std::string(std::array{"NoBackfillReservation", "Defaults",
                                                         "FairSharing", "PastUse"}[it.index]);
                         });

}  // namespace
}  // namespace amvgpu
