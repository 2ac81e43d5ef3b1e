// Defragmentation, idle slices and the autoscaler's placeholders.
#include "api/names.h"
#include "scheduler/decide/moves.h"
#include "scheduler/decide/placeholders.h"
#include "tests/unit/scheduler/live_cluster.h"

namespace amvgpu {
namespace {

using testing::UnorderedElementsAre;

// A replica of the StatefulSet that has the first letter of its name.
json::value MovableOf(const std::string& name, int percent) {
  return OwnedBy(name.substr(0, 1),
                 PodOf(name, percent).Annotation(names::kMovable, "true").Label("app", "web"));
}

// The default policy spreads them: a1 and c1 share gpu0, and b1 has gpu1.
Objects Scattered() {
  return {NodeOf("n1", 2),
          ObjectOf("StatefulSet", "a", "{}"),
          ObjectOf("StatefulSet", "b", "{}"),
          ObjectOf("StatefulSet", "c", "{}"),
          MovableOf("a1", 20),
          MovableOf("b1", 30),
          MovableOf("c1", 20)};
}

TEST(Moving, TheFewestPodsMakeWayAndTheirNewPlacesAreKeptForThem) {
  LiveCluster cluster(Scattered());
  const std::string crowded = cluster.PlaceOf("a1");
  const std::string freed = cluster.PlaceOf("b1");
  cluster.Create(PodOf("whole"));
  EXPECT_THAT(cluster.evicted, ElementsAre("b1"));
  cluster.Create(PodOf("stranger", 50));
  EXPECT_EQ(cluster.PlaceOf("stranger"), "WaitingForCard");
  cluster.ChangeLeader();
  EXPECT_EQ(cluster.PlaceOf("stranger"), "WaitingForCard");
  cluster.Remove("b1");
  EXPECT_EQ(cluster.PlaceOf("whole"), freed);
  cluster.Create(MovableOf("b2", 30));
  EXPECT_EQ(cluster.PlaceOf("b2"), crowded);
  EXPECT_THAT(cluster.cache().moves(), IsEmpty());
  EXPECT_THAT(cluster.evicted, ElementsAre("b1"));
}

TEST(Moving, APlaceThatNoReplacementTakesIsFreedAgain) {
  LiveCluster cluster(Scattered() + Objects{PodOf("whole"), PodOf("stranger", 50)});
  cluster.Remove("b1");
  cluster.Pass(119'000);
  EXPECT_EQ(cluster.PlaceOf("stranger"), "WaitingForCard");
  cluster.Pass(2000);
  EXPECT_EQ(cluster.PlaceOf("stranger"), cluster.PlaceOf("a1"));
}

TEST(Moving, ANewLeaderGivesThePlaceToAReplacementThatWaitsAlready) {
  LiveCluster cluster(Scattered() + Objects{PodOf("whole")});
  cluster.scheduler().StopLeading();
  cluster.Create(MovableOf("b2", 30));
  cluster.ChangeLeader();
  EXPECT_EQ(cluster.PlaceOf("b2"), cluster.PlaceOf("a1"));
  EXPECT_THAT(cluster.cache().moves(), IsEmpty());
  cluster.Pass(1000);
  EXPECT_FALSE(cluster.Stored("b1").annotations.contains(names::kMoveTo));
}

TEST(Moving, ANamespaceCannotKeepMoreAndMorePlacesForReplacementsThatNeverCome) {
  LiveCluster cluster({NodeOf("n1", 4), MovableOf("a1", 20), MovableOf("b1", 20)});
  cluster.Annotate("a1", names::kMoveTo, EncodeMoveTarget({"n1", {"gpu2"}}));
  cluster.Pass(1000);
  cluster.Remove("a1");
  cluster.Pass(6000);
  cluster.Annotate("b1", names::kMoveTo, EncodeMoveTarget({"n1", {"gpu3"}}));
  cluster.Pass(1000);
  EXPECT_THAT(cluster.evicted, ElementsAre("a1"));
  EXPECT_THAT(cluster.events, testing::Contains(HasSubstr("an earlier move")));
}

TEST(Moving, NobodyMovesInVainAgainstABudgetOrForABorrower) {
  const std::vector<Objects> obstacles = {
      {PodOf("large", 50)},
      {ObjectOf("PodDisruptionBudget", "budget",
                R"({"maxUnavailable": 0, "selector": {"matchLabels": {"app": "web"}}})")},
      {ProjectOf("default", "1")}};
  for (const Objects& obstacle : obstacles) {
    LiveCluster cluster(Scattered() + obstacle + Objects{PodOf("whole")});
    EXPECT_THAT(cluster.PlaceOf("whole"), testing::StartsWith("WaitingFor"));
    EXPECT_THAT(cluster.evicted, IsEmpty());
  }
}

TEST(Moving, OnlyPodsThatAgreeAndHaveAControllerMove) {
  const json::value bare = PodOf("b1", 30).Annotation(names::kMovable, "true");
  for (const json::value& other : {bare, OwnedBy("b", PodOf("b1", 30))}) {
    LiveCluster cluster({NodeOf("n1", 2), PodOf("a1", 20), other, PodOf("whole")});
    EXPECT_THAT(cluster.evicted, IsEmpty());
  }
}

TEST(Moving, OnlyAResizeThatChangesThePodKeepsItInPlace) {
  for (const auto& [percent, is_moved] : {std::pair(100, true), std::pair(25, false)}) {
    LiveCluster cluster({NodeOf("n1", 2), ProjectOf("red", "0", R"("limit": {"gpus": "0.5"})"),
                         PodOf("fixed", 20),
                         OwnedBy("a", PodOf("red/a1", 20).Annotation(names::kMovable, "true"))});
    cluster.Annotate("a1", names::kResize,
                     fmt::format(R"({{"main": {{"gpucores": {}}}}})", percent));
    cluster.Annotate("a1", names::kResizeApplied, EncodeResizeReport({1}));
    EXPECT_EQ(ReadResizeStatus(cluster.Stored("a1")).value_or(ResizeStatus()).state,
              is_moved ? ResizeStatus::State::kRefused : ResizeStatus::State::kDone);
    EXPECT_EQ(PlanDefragmentation(cluster.scheduler().SyncedCache()).size(), is_moved ? 1 : 0);
  }
}

TEST(Moving, APodWithinItsQuotaMovesAnotherTeamsPodBeforeItPreemptsOne) {
  LiveCluster cluster(Scattered() + Objects{ProjectOf("red", "1"), PodOf("red/whole")});
  EXPECT_THAT(cluster.evicted, ElementsAre("b1"));
  EXPECT_TRUE(cluster.cache().moves().contains("b1"));
}

TEST(Moving, APodKeepsToItsNodeSelector) {
  const json::value tied = OwnedBy("a", PodOf("a1", 20)
                                            .Annotation(names::kMovable, "true")
                                            .Spec("nodeSelector", json::object{{"disk", "fast"}}));
  const json::value fixed = PodOf("b1", 20).Spec("nodeSelector", json::object{{"disk", "slow"}});
  LiveCluster cluster({NodeOf("n1", 1, {{"disk", "fast"}}), NodeOf("n2", 1, {{"disk", "slow"}}),
                       tied, fixed, PodOf("whole")});
  EXPECT_THAT(cluster.evicted, IsEmpty());
}

TEST(Moving, OnRequestCardsAreEmptiedOntoThoseInUse) {
  LiveCluster cluster(
      {NodeOf("n1", 4), MovableOf("a1", 20), MovableOf("b1", 30), PodOf("fixed", 40)});
  const std::vector<Victim> moves = PlanDefragmentation(cluster.cache());
  ASSERT_EQ(moves.size(), 2);
  for (const Victim& move : moves) {
    const MoveTarget target = TargetOf("n1", move.moves_to.value_or(NewPlace{}).allocations);
    EXPECT_THAT(target.devices, ElementsAre(cluster.PlaceOf("fixed")));
    cluster.Annotate(move.workload->pods.front()->uid, names::kMoveTo, EncodeMoveTarget(target));
  }
  cluster.Pass(1000);
  EXPECT_THAT(cluster.evicted, UnorderedElementsAre("a1", "b1"));
  cluster.Create(MovableOf("a2", 20));
  EXPECT_EQ(cluster.PlaceOf("a2"), cluster.PlaceOf("fixed"));
}

TEST(Moving, ARequestThatCannotBeMetIsRefusedAndRemoved) {
  LiveCluster cluster({NodeOf("n1", 2), MovableOf("a1", 20), PodOf("whole")});
  for (const std::string& request : {EncodeMoveTarget({"n1", {cluster.PlaceOf("whole")}}),
                                     EncodeMoveTarget({"n9", {"gpu0"}}), std::string("there")}) {
    cluster.events.clear();
    cluster.Annotate("a1", names::kMoveTo, request);
    cluster.Pass(1000);
    EXPECT_THAT(cluster.events, ElementsAre(HasSubstr("GPUMoveRefused")));
    EXPECT_FALSE(cluster.Stored("a1").annotations.contains(names::kMoveTo));
  }
  EXPECT_THAT(cluster.evicted, IsEmpty());
}

TEST(Moving, APodIsWarnedOfAnAnnotationThatCannotApplyToIt) {
  LiveCluster cluster({NodeOf("n1", 2), ProjectOf("red", "2")});
  cluster.Create(PodOf("red/bare", 20).Annotation(names::kMovable, "true"));
  cluster.Create(PodOf("red/kept", 20)
                     .Annotation(names::kBurst, "true")
                     .Annotation(names::kPreemptible, "false"));
  EXPECT_THAT(cluster.events, testing::IsSupersetOf({HasSubstr("bare OptionIgnored"),
                                                     HasSubstr("kept OptionIgnored")}));
}

void GoIdle(LiveCluster& cluster, const std::string& pod) {
  cluster.Annotate(pod, names::kIdleSince, FormatTime(cluster.cache().now()));
}

Objects TeamsWithTimeout() {
  return {NodeOf("n1", 1), ProjectOf("red", "1", R"("idleTimeoutSeconds": 3600)"),
          ProjectOf("blue", "0"), ObjectOf("StatefulSet", "red/notebook", "{}")};
}

TEST(IdleSlices, AnEnsuredOneGoesAfterItsTimeoutAndAWarningAndOnlyForAPodThatWaits) {
  LiveCluster cluster(TeamsWithTimeout() +
                      Objects{PodOf("red/idle").Annotation(names::kPreemptible, "false")});
  GoIdle(cluster, "idle");
  cluster.Pass(3'299'000);
  EXPECT_THAT(cluster.events, IsEmpty());
  cluster.Pass(1'000'000);
  EXPECT_THAT(cluster.events, ElementsAre(HasSubstr("idle GPUIdle")));
  cluster.Create(PodOf("blue/borrower"));
  cluster.Pass(299'000);
  EXPECT_THAT(cluster.evicted, IsEmpty());
  cluster.Remove("borrower");
  cluster.Pass(10'000'000);
  EXPECT_THAT(cluster.evicted, IsEmpty());
  cluster.Create(PodOf("blue/borrower"));
  EXPECT_THAT(cluster.evicted, ElementsAre("idle"));
}

TEST(IdleSlices, OneThatComputesAgainIsProtectedAtOnce) {
  LiveCluster cluster(TeamsWithTimeout() + Objects{PodOf("red/idle")});
  GoIdle(cluster, "idle");
  for (int i = 0; i < 2; ++i) cluster.Pass(4'000'000);
  cluster.Annotate("idle", names::kIdleSince, "");
  cluster.Create(PodOf("blue/borrower"));
  EXPECT_THAT(cluster.evicted, IsEmpty());
}

TEST(IdleSlices, ItsReplacementDoesNotTakeTheRoomBackAtOnce) {
  LiveCluster cluster(TeamsWithTimeout() +
                      Objects{OwnedBy("notebook", PodOf("red/idle")), PodOf("blue/borrower")});
  GoIdle(cluster, "idle");
  for (int i = 0; i < 2; ++i) cluster.Pass(4'000'000);
  cluster.Remove("idle");
  cluster.Create(OwnedBy("notebook", PodOf("red/again")));
  cluster.Pass(1000);
  cluster.ChangeLeader();
  cluster.Pass(3'000'000);
  EXPECT_THAT(cluster.evicted, ElementsAre("idle"));
  cluster.Pass(700'000);
  EXPECT_THAT(cluster.evicted, ElementsAre("idle", "borrower"));
}

TEST(IdleSlices, OneThatHasTimedOutGoesBeforeAnyBorrower) {
  LiveCluster cluster({NodeOf("n1", 2), ProjectOf("red", "1", R"("idleTimeoutSeconds": 60)"),
                       ProjectOf("green", "1"), PodOf("red/idle").Priority(100),
                       PodOf("borrower")});
  GoIdle(cluster, "idle");
  for (int i = 0; i < 2; ++i) cluster.Pass(100'000);
  cluster.Create(PodOf("green/ensured"));
  EXPECT_THAT(cluster.evicted, ElementsAre("idle"));
}

TEST(IdleSlices, AmongEqualVictimsAnIdleOneGoesFirstWithNoTimeoutAtAll) {
  LiveCluster cluster({NodeOf("n1", 1), NodeOf("n2", 1), PodOf("older"), PodOf("newer")});
  GoIdle(cluster, "older");
  cluster.Create(PodOf("equal"));
  EXPECT_THAT(cluster.evicted, IsEmpty());
  cluster.Create(PodOf("urgent").Priority(10));
  EXPECT_THAT(cluster.evicted, ElementsAre("older"));
}

std::vector<int> CardsOfPlaceholders(const Objects& objects) {
  LiveCluster cluster(objects);
  std::vector<int> cards;
  for (const Placeholder& it : PlanPlaceholders(cluster.scheduler().SyncedCache()))
    cards.push_back(it.cards);
  return cards;
}

TEST(Placeholders, WaitingPodsArePackedOntoNodesLikeThoseThatExist) {
  const Objects full = {NodeOf("n1", 2), PodOf("running").Cards(2)};
  EXPECT_THAT(CardsOfPlaceholders(full), IsEmpty());
  EXPECT_THAT(CardsOfPlaceholders(full + Copies(9, PodOf("p", 25))), ElementsAre(2, 1));
  EXPECT_THAT(CardsOfPlaceholders(full + Objects{PodOf("too-wide").Cards(3)}), IsEmpty());
}

TEST(Placeholders, WithNoNodeEachCardIsAskedForAlone) {
  EXPECT_THAT(CardsOfPlaceholders(Copies(5, PodOf("p", 25))), ElementsAre(1, 1));
}

TEST(Placeholders, OnlyWhatQuotasAllowAsksForNodes) {
  const Objects full = {NodeOf("n1", 1), PodOf("blue/running").Priority(1)};
  EXPECT_THAT(
      CardsOfPlaceholders(full + Objects{ProjectOf("red", "0", R"("limit": {"gpus": "2"})")} +
                          Copies(5, PodOf("red/p"))),
      ElementsAre(1, 1));
  EXPECT_THAT(
      CardsOfPlaceholders(full +
                          Objects{ObjectOf("ResourceQuota", "red/q",
                                           R"({"hard": {"limits.amd.com/gpucores": 150}})")} +
                          Copies(5, PodOf("red/p"))),
      ElementsAre(1));
}

}  // namespace
}  // namespace amvgpu
