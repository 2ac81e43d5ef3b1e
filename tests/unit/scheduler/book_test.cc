#include "api/names.h"
#include "policy/observe.h"
#include "policy/quota/gangs.h"
#include "policy/upkeep.h"
#include "policy/writes.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

TEST(Gangs, APodThatIsStuckOnALostNodeDoesNotKeepItsOwnerSuspended) {
  Cluster cluster{.now = 1000};
  cluster.catalog.Update("Project",
                         ParseJson(R"({"metadata": {"name": "team", "uid": "p"}})").value());
  cluster.catalog.Update("Job",
                         ParseJson(R"({"metadata": {"name": "j", "namespace": "team", "uid": "j",
      "annotations": {"amvgpu.io/suspended-for": "x"}}, "spec": {"suspend": true}})")
                             .value());
  ClusterPod pod{MakePod("member", {Asking("main", 1)}, "gpu0,AMD,1,8:;")};
  pod.origin.owner = {"Job", "j"};
  pod.deleting = true;
  pod.gone_by = cluster.now;
  ObservePod(cluster, pod);
  StartLeading(cluster);
  Tick(cluster);
  EXPECT_THAT(OwnersToResume(cluster), IsEmpty());
  cluster.now += 61'000;
  Tick(cluster);
  EXPECT_THAT(OwnersToResume(cluster), testing::SizeIs(1));
}

void StartJob(Cluster& cluster, int parallelism) {
  cluster.catalog.Update("Project", {{"metadata", {{"name", "team"}, {"uid", "project"}}}});
  cluster.catalog.Update("Job",
                         {{"metadata", {{"name", "j"}, {"namespace", "team"}, {"uid", "job"}}},
                          {"spec", json::object{{"parallelism", parallelism}}}});
  StartLeading(cluster);
}

void ObserveMember(Cluster& cluster, const std::string& name) {
  ClusterPod pod{MakePod(name, {Asking("main", 1)}, "gpu0,AMD,1,8:;")};
  pod.origin.owner = {"Job", "j"};
  ObservePod(cluster, pod);
}

TEST(Gangs, RoomThatIsKeptForAReplacementIsFreeOnceItsJobOrProjectHasGone) {
  for (const char* removed : {"job", "project"}) {
    Cluster cluster{.now = 1000};
    StartJob(cluster, 2);
    ObserveMember(cluster, "ended");
    ObserveMember(cluster, "running");
    ForgetPod(cluster, "uid-ended");
    Tick(cluster);
    EXPECT_EQ(cluster.tenants.size(), 2);
    cluster.catalog.Remove(removed);
    Tick(cluster);
    EXPECT_EQ(cluster.tenants.size(), 1) << removed;
  }
}

TEST(Gangs, APodThatIsSeenToEndTwiceLeavesOneVacancy) {
  Cluster cluster{.now = 1000};
  StartJob(cluster, 3);
  ObserveMember(cluster, "running");
  for (int i = 0; i < 2; ++i) {
    ObserveMember(cluster, "ended");
    ForgetPod(cluster, "uid-ended");
  }
  EXPECT_EQ(cluster.FindTenant("uid-running")->workload->pods.size(), 2);
}

TEST(Book, APodThatTheWatchNeverBringsIsReadBackUntilItHasGone) {
  Cluster cluster{.now = 1000};
  const ClusterPod pod{MakePod("unseen", {Asking("main", 1)}, "gpu0,AMD,1,8:;")};
  ObservePod(cluster, pod);
  cluster.routine.emplace(cluster.now, pod.uid);
  FinishWrite(cluster, TakeWrite(cluster).value(), std::optional(pod));
  EXPECT_FALSE(TakeWrite(cluster));
  cluster.now += 30'000;
  FinishWrite(cluster, TakeWrite(cluster).value(), Error(StatusCode::kNotFound, "gone"));
  EXPECT_THAT(cluster.tenants, IsEmpty());
}

TEST(Reservation, VersionOneOpens) {
  const std::string text =
      R"({"version":1,"node":"n1","allocated":"a,AMD,1,8:;","victims":["u1"],"queue":"q","flavors":["f"],"spared":["n2"]})";
  const Reservation hold = DecodeReservation(text).value();
  EXPECT_EQ(hold.allocated, "a,AMD,1,8:;");
  EXPECT_EQ(EncodeReservation(hold), text);
  EXPECT_THAT(Outcome(DecodeReservation(R"({"version":2})")), HasSubstr("version"));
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
  const NodeInfo& host = *cluster.book.FindHost("n1");
  EXPECT_EQ(host.claimed.cards, InDeviceOrder(host.cards, {{"gpu0", {1, MiB{196592}, Cus{304}}}}));
}

}  // namespace
}  // namespace amvgpu
