// Random histories of pods, lost writes, late watches and restarts. The API server and the checker
// here are written apart from the book.
#include <cstdlib>
#include <deque>
#include <random>

#include "api/names.h"
#include "base/text.h"
#include "policy/gate.h"
#include "policy/observe.h"
#include "policy/upkeep.h"
#include "policy/verbs.h"
#include "policy/writes.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

constexpr int kCardMiB = 196592;

constexpr int kBorrowingLimit = 300;  // percent of a card

enum class Quotas { kNone, kProjects, kKueue };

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
double CusInCards(const std::vector<std::string>& share, const Container& /*container*/) {
  return std::stod(share[3]) / 304;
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
    cluster_.now += Below(400);
    const int event = Below(100);
    if (event < 14) return Create();
    if (event < 34) return Schedule();
    if (event < 54) return Deliver();
    if (event < 66) return DecideAndCheckVictims();
    if (event < 84) return static_cast<void>(WriteOne(/*may_fail=*/true));
    if (event < 90) return Land();
    if (event < 96) return Stop();
    if (event < 98) return Tick(cluster_);
    if (event < 99) return SetQuota(Below(2) == 0 ? "a" : "b", 100 + 25 * Below(5));
    Restart();
  }

  // Leaves every node with a summary, which the next step must keep true or drop.
  void ExpectTrueSummaries() {
    for (const auto& host : cluster_.book.hosts()) {
      const LowestRank weakest = FindWeakest(*host);
      ASSERT_EQ(std::exchange(host->weakest, weakest).value_or(weakest), weakest) << host->name;
    }
  }

  // By the annotations of bound pods alone.
  void ExpectNoLimitExceeded() const {
    std::map<std::string, std::array<double, 3>> cards;
    std::map<std::string, double> cores;
    for (const auto& [uid, pod] : stored_) {
      if (pod.node.empty()) continue;
      const std::string& allocated = pod.annotations.at(names::kAllocated);
      cores[pod.name.ns] += PeakOf(pod, allocated, CoresInCards);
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
    if (quotas_ == Quotas::kKueue) {
      ASSERT_LE(cores["c"], kBorrowingLimit / 100.0 + 1e-9);
    }
  }

  // With no more faults, and each pod ending soon after it is bound, every pod gets its turn.
  void ExpectAllToRunInTheEnd() {
    for (int round = 0; round < 500 && !stored_.empty(); ++round) {
      cluster_.now += 3000;
      while (!in_flight_.empty()) Land();
      while (!events_.empty()) Deliver();
      Tick(cluster_);
      for (int turns = 0; HasDecisionsToMake(cluster_); ++turns) {
        ASSERT_LT(turns, 10'000) << "decisions do not settle";
        DecideAndCheckVictims();
      }
      while (WriteOne(/*may_fail=*/false)) {
      }
      for (const auto& [uid, pod] : std::map(stored_)) {
        if (!stored_.contains(uid)) continue;
        if (!pod.node.empty() || pod.deleting) {
          Remove(uid);
        } else if (!pod.gated && !asleep_.contains(uid)) {
          Schedule(pod);
        }
      }
    }
    EXPECT_THAT(stored_, IsEmpty());
  }

  int binds = 0;
  int evictions = 0;
  int reclaims = 0;

 private:
  struct Binding {
    std::string uid;
    std::string node;
    std::string allocated;
    Time sent;
  };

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
  void Remove(const std::string& uid) {
    const std::string group = stored_.at(uid).origin.group;
    std::erase_if(stored_, [&](const auto& entry) {
      if (entry.first != uid && (group.empty() || entry.second.origin.group != group)) return false;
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
    if (quotas_ != Quotas::kNone && Below(5) == 0) pod.origin = {.group = pod.uid, .group_size = 2};
    ASSERT_EQ(Outcome(Receive(cluster_, pod)), "ok");
    Store(stored_[pod.uid] = made_[pod.uid] = pod);
    if (pod.origin.group.empty()) return;
    pod.uid += "-twin";
    Store(stored_[pod.uid] = made_[pod.uid] = pod);
  }

  void SetQuota(const std::string& team, int percent) {
    nominal_[team] = percent;
    const auto define = [&](const char* kind, const std::string& name, const std::string& spec) {
      cluster_.catalog.Update(
          kind, {{"metadata", {{"name", name}, {"namespace", team}, {"uid", kind + team}}},
                 {"spec", ParseJson(spec).value()}});
    };
    if (quotas_ == Quotas::kProjects && percent > 0)
      define("Project", team, fmt::format(R"({{"quota": {{"gpus": "{}0m"}}}})", percent));
    if (quotas_ != Quotas::kKueue) return;
    define("ResourceFlavor", "default", "{}");
    define("LocalQueue", "default", fmt::format(R"({{"clusterQueue": "{}"}})", team));
    define(
        "ClusterQueue", team,
        fmt::format(R"({{"cohortName": "all", "namespaceSelector": {{}}, "queueingStrategy": "{}",
        "preemption": {{"withinClusterQueue": "{}", "reclaimWithinCohort": "Any"}},
        "resourceGroups": [{{"coveredResources": ["{}"], "flavors": [{{"name": "default", "resources": [
        {{"name": "{}", "nominalQuota": {}, "borrowingLimit": {}}}]}}]}}]}})",
                    team == "b" ? "StrictFIFO" : "BestEffortFIFO",
                    team == "a" ? "LowerOrNewerEqualPriority" : "LowerPriority", names::kTotalCores,
                    names::kTotalCores, team == "b" ? percent + 100 : percent, kBorrowingLimit));
    if (team == "b") nominal_[team] += 100;  // the cohort can then hold any one workload
  }

  // The teams that use more than their quota, not counting pods that are on their way out.
  std::set<std::string> Borrowers() const {
    std::map<std::string, std::array<double, 2>> use;
    for (const auto& [uid, tenant] : cluster_.tenants) {
      if (tenant->host == nullptr || tenant->leaves_by != 0) continue;
      const ClusterPod& pod = made_.at(std::string(uid.substr(uid.rfind("uid-"))));
      use[pod.name.ns][0] +=
          PeakOf(pod, tenant->allocated, quotas_ == Quotas::kKueue ? CoresInCards : MemoryInCards);
      use[pod.name.ns][1] +=
          PeakOf(pod, tenant->allocated, quotas_ == Quotas::kKueue ? CoresInCards : CusInCards);
    }
    std::set<std::string> borrowers;
    for (const auto& [team, amounts] : use) {
      if (std::max(amounts[0], amounts[1]) > nominal_.at(team) / 100.0 + 1e-9)
        borrowers.insert(team);
    }
    return borrowers;
  }

  void DecideAndCheckVictims() {
    const std::set<std::string> borrowers = Borrowers();
    std::set<std::string> marked;
    for (const auto& [uid, tenant] : cluster_.tenants) {
      if (tenant->eviction != nullptr) marked.emplace(uid);
    }
    const bool may_unmark = cluster_.book.has_new_room() || cluster_.catalog.queues_changed;
    Decide(cluster_);
    for (const auto& [uid, tenant] : cluster_.tenants) {
      if (tenant->eviction == nullptr || marked.contains(std::string(uid)) ||
          quotas_ == Quotas::kNone)
        continue;
      if (tenant->eviction->message.find(tenant->name.ns + "/") != std::string::npos)
        continue;  // by its own team
      ++reclaims;
      // A hold that is dropped within the call gives its victims' use back to their team.
      EXPECT_TRUE(borrowers.contains(tenant->name.ns) || (may_unmark && !marked.empty()))
          << tenant->eviction->message;
    }
  }

  void Schedule() {
    if (const ClusterPod* const pod = Any(); pod != nullptr && pod->node.empty() && !pod->gated)
      Schedule(*pod);
  }

  void Schedule(const ClusterPod& pod) {
    const std::vector<std::string_view> nodes = {"n1", "n2"};
    const std::vector<std::string_view> passed = Filter(cluster_, pod, nodes).passed;
    if (passed.empty()) {
      asleep_.insert(pod.uid);
      ClusterPod& stored = stored_.at(pod.uid);
      if (!std::exchange(stored.unschedulable, true)) Store(stored);
      return;
    }
    asleep_.erase(pod.uid);

    const std::string node(passed[Below(static_cast<int>(passed.size()))]);
    if (const auto allocated = Reserve(cluster_, pod.uid, node); allocated.ok() && Below(8) != 0)
      in_flight_.push_back({pod.uid, node, *allocated, cluster_.now});
  }

  void Land() {
    if (in_flight_.empty()) return;
    const Binding binding = in_flight_.front();
    in_flight_.pop_front();
    const auto pod = stored_.find(binding.uid);
    if (pod == stored_.end() || !pod->second.node.empty() || pod->second.deleting ||
        cluster_.now > binding.sent + kBindTimeout)
      return;
    pod->second.node = binding.node;
    pod->second.annotations[names::kAllocated] = binding.allocated;
    Store(pod->second);
    ++binds;
  }

  void Deliver() {
    if (events_.empty()) return;
    if (events_.front().phase == "gone") {
      ForgetPod(cluster_, events_.front().uid);
    } else if (PodInfo* const tenant = ObservePod(cluster_, events_.front())) {
      tenant->watched = true;
    }
    events_.pop_front();
  }

  void Stop() {
    if (const ClusterPod* const pod = Any()) Remove(std::string(pod->uid));
  }

  bool WriteOne(bool may_fail) {
    const std::optional<Write> write = TakeWrite(cluster_);
    if (!write) return false;
    const auto found = stored_.find(write->uid);
    StatusOr<std::optional<ClusterPod>> result =
        found == stored_.end() ? Error(StatusCode::kNotFound, "gone") : Unavailable("lost");
    if (found != stored_.end() && !(may_fail && Below(8) == 0)) {
      Apply(*write, found->second);
      if (!(may_fail && Below(8) == 0)) result = std::optional(found->second);
    }
    FinishWrite(cluster_, *write, result);
    return true;
  }

  void Apply(const Write& write, ClusterPod& pod) {
    if (const auto* const hold = std::get_if<WriteReservation>(&write.what)) {
      if (std::exchange(pod.annotations[names::kHold], hold->hold) != hold->hold || hold->wake)
        asleep_.erase(pod.uid);
      pod.gated = pod.gated && !hold->lift_gate;
    } else if (const auto* const condition = std::get_if<WriteCondition>(&write.what)) {
      pod.condition = condition->explanation.condition;
    } else if (std::holds_alternative<Evict>(write.what)) {
      EXPECT_TRUE(pod.priority < 2 || quotas_ != Quotas::kNone);
      ++evictions;
      pod.deleting = true;
      pod.gone_by = cluster_.now + 30'000;
    }
    Store(pod);
  }

  // The new leader lists only after the old one's Bindings have landed or timed out.
  void Restart() {
    while (!in_flight_.empty()) Land();
    events_.clear();
    cluster_ = {.settings = {.serves_kueue = true}, .now = cluster_.now + 1};
    for (const auto& [team, percent] : std::map(nominal_)) SetQuota(team, std::min(percent, 200));
    for (const char* name : {"n1", "n2"})
      ASSERT_EQ(Outcome(cluster_.book.UpdateNode(NodeWith(name, {Mi300x(0), Mi300x(1)}))), "ok");
    for (const auto& [uid, pod] : stored_) events_.push_back(pod);
    while (!events_.empty()) Deliver();
    StartLeading(cluster_);
  }

  std::mt19937 random_;
  Quotas quotas_;
  std::map<std::string, int> nominal_ = {{"a", 150}, {"b", 150}, {"c", 0}};  // percent of a card
  std::map<std::string, ClusterPod> made_;
  Cluster cluster_;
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
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    History history(seed, GetParam());
    for (int step = 0; step < 500 && !HasFailure(); ++step) {
      history.Step();
      history.ExpectNoLimitExceeded();
      history.ExpectTrueSummaries();
    }
    binds += history.binds;
    evictions += history.evictions;
    reclaims += history.reclaims;
    history.ExpectAllToRunInTheEnd();
  }
  EXPECT_GT(binds, 5 * count);
  EXPECT_GT(evictions, count);
  EXPECT_EQ(reclaims > count / 2, GetParam() != Quotas::kNone);
}

std::string NameOfRun(const testing::TestParamInfo<Quotas>& run) {
  return std::array{"Priorities", "Projects", "Kueue"}[run.index];
}

INSTANTIATE_TEST_SUITE_P(, Histories,
                         testing::Values(Quotas::kNone, Quotas::kProjects, Quotas::kKueue),
                         NameOfRun);

}  // namespace
}  // namespace amvgpu
