// Random histories of pods, lost writes, late watches and restarts. The API server and the checker
// here are written apart from the book.
#include <deque>
#include <random>

#include "base/text.h"
#include "model/names.h"
#include "policy/gate.h"
#include "policy/observe.h"
#include "policy/verbs.h"
#include "policy/writes.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

constexpr int kCardMiB = 196592;

class History {
 public:
  explicit History(unsigned seed) : random_(seed) { Restart(); }

  void Step() {
    cluster_.now += Below(400);
    const int event = Below(100);
    if (event < 14) return Create();
    if (event < 34) return Schedule();
    if (event < 54) return Deliver();
    if (event < 66) return Decide(cluster_);
    if (event < 84) return static_cast<void>(WriteOne(/*may_fail=*/true));
    if (event < 90) return Land();
    if (event < 96) return Stop();
    if (event < 99) return Tick(cluster_);
    Restart();
  }

  // What bound pods may use at one moment, by their annotations alone.
  void ExpectNoCardOverbooked() const {
    std::map<std::string, std::array<int, 3>> total;
    for (const auto& [uid, pod] : stored_) {
      if (pod.node.empty()) continue;
      std::map<std::string, std::array<int, 3>> running;
      std::map<std::string, std::array<int, 3>> peak;
      const std::vector<std::string_view> slots = Split(pod.annotations.at(names::kAllocated), ';');
      for (size_t i = 0; i < pod.containers.size(); ++i) {
        auto now = running;
        for (const std::string& share : SplitList(slots[i], ':')) {
          const std::vector<std::string> fields = SplitList(share);
          const std::string card = pod.node + "/" + fields[0];
          const std::array amounts = {1, std::stoi(fields[2]), std::stoi(fields[3])};
          for (size_t k = 0; k < 3; ++k)
            peak[card][k] = std::max(peak[card][k], now[card][k] += amounts[k]);
        }
        if (pod.containers[i].role != Role::kInit) running = now;
      }
      for (const auto& [card, amounts] : peak) {
        for (size_t k = 0; k < 3; ++k) total[card][k] += amounts[k];
      }
    }
    for (const auto& [card, amounts] : total) {
      ASSERT_TRUE(amounts[0] <= 10 && amounts[1] <= kCardMiB && amounts[2] <= 304) << card;
    }
  }

  // With no more faults, and each pod ending soon after it is bound, every pod gets its turn.
  void ExpectAllToRunInTheEnd() {
    for (int round = 0; round < 500 && !stored_.empty(); ++round) {
      cluster_.now += 1000;
      while (!in_flight_.empty()) Land();
      while (!events_.empty()) Deliver();
      Tick(cluster_);
      while (HasDecisionsToMake(cluster_)) Decide(cluster_);
      while (WriteOne(/*may_fail=*/false)) {
      }
      for (auto [uid, pod] : std::map(stored_)) {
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

  void Remove(const std::string& uid) {
    events_.push_back(stored_.at(uid));
    events_.back().phase = "gone";
    stored_.erase(uid);
  }

  void Create() {
    const auto slice = [&](Role role) {
      return Asking("c", 1 + Below(5) / 4, 1 + Below(kCardMiB / 2), 1 + Below(49), role);
    };
    ClusterPod pod{MakePod(std::to_string(++version_),
                           {Below(6) == 0 ? Asking("whole", 1) : slice(Role::kApp)})};
    if (pod.containers[0].name == "c" && Below(3) == 0)
      pod.containers.insert(pod.containers.begin(), slice(static_cast<Role>(Below(3))));
    pod.node.clear();
    pod.priority = Below(3);
    pod.leanings.own = Below(2) == 0;
    pod.annotations[names::kCardPolicy] =
        std::array{"spread", "binpack", "topology-aware"}[Below(3)];
    ASSERT_EQ(Outcome(Receive(cluster_, pod)), "ok");
    Store(stored_[pod.uid] = pod);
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
    } else if (Tenant* const tenant = ObservePod(cluster_, events_.front())) {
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
    if (const auto* const hold = std::get_if<WriteHold>(&write.what)) {
      if (std::exchange(pod.annotations[names::kHold], hold->hold) != hold->hold || hold->wake)
        asleep_.erase(pod.uid);
      pod.gated = pod.gated && !hold->lift_gate;
    } else if (const auto* const condition = std::get_if<WriteCondition>(&write.what)) {
      pod.condition = condition->explanation.condition;
    } else if (std::holds_alternative<Evict>(write.what)) {
      EXPECT_LT(pod.priority, 2);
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
    cluster_ = {.now = cluster_.now + 1};
    for (const char* name : {"n1", "n2"})
      ASSERT_EQ(Outcome(cluster_.book.UpdateNode(NodeWith(name, {Mi300x(0), Mi300x(1)}))), "ok");
    for (const auto& [uid, pod] : stored_) events_.push_back(pod);
    while (!events_.empty()) Deliver();
    StartLeading(cluster_);
  }

  std::mt19937 random_;
  Cluster cluster_;
  std::map<std::string, ClusterPod> stored_;
  std::deque<ClusterPod> events_;
  std::deque<Binding> in_flight_;
  std::set<std::string> asleep_;  // rejected, and not tried again until they are written to
  std::uint64_t version_ = 0;
};

TEST(Histories, NoCardIsOverbookedAndNoPodIsForgotten) {
  int binds = 0;
  int evictions = 0;
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    History history(seed);
    for (int step = 0; step < 400 && !HasFailure(); ++step) {
      history.Step();
      history.ExpectNoCardOverbooked();
    }
    binds += history.binds;
    evictions += history.evictions;
    history.ExpectAllToRunInTheEnd();
  }
  EXPECT_GT(binds, 1000);
  EXPECT_GT(evictions, 100);
}

TEST(Hold, VersionOneOpens) {
  const std::string text =
      R"({"version":1,"node":"n1","allocated":"a,AMD,1,8:;","victims":["u1"],"spared":["n2"]})";
  const Hold hold = DecodeHold(text).value();
  EXPECT_EQ(hold.allocated, "a,AMD,1,8:;");
  EXPECT_EQ(EncodeHold(hold), text);
  EXPECT_THAT(Outcome(DecodeHold(R"({"version":2})")), HasSubstr("version"));
}

TEST(Book, NoEditOfARunningPodFreesItsCard) {
  Cluster cluster;
  ASSERT_EQ(Outcome(cluster.book.UpdateNode(NodeWith("n1", {Mi300x(0)}))), "ok");
  ClusterPod pod{MakePod("holder", {Asking("main", 1)}, "gpu0,AMD,196592,304:;")};
  ObservePod(cluster, pod);
  pod.annotations = {{names::kAllocated, "junk"}, {names::kScoringWeights, "junk"}};
  pod.requests = {{"cpu", 1}};
  ObservePod(cluster, pod);
  cluster.book.RemoveNode("n1");
  Sweep(cluster);
  ASSERT_EQ(Outcome(cluster.book.UpdateNode(NodeWith("n1", {Mi300x(1), Mi300x(0)}))), "ok");
  const Host& host = *cluster.book.FindHost("n1");
  EXPECT_EQ(host.claimed.cards, InCardOrder(host.cards, {{"gpu0", {1, MiB{kCardMiB}, Cus{304}}}}));
}

}  // namespace
}  // namespace amvgpu
