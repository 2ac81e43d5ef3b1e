// What a large cluster must not pay for again and again.
#include "tests/unit/scheduler/live_cluster.h"

namespace amvgpu {
namespace {

TEST(Economy, ATickLooksOnlyAtPodsForWhichTimeMatters) {
  LiveCluster cluster({NodeOf("n", 2), PodOf("runs"), PodOf("too"), PodOf("waits")});
  cluster.Pass(1000);
  EXPECT_THAT(cluster.cache().pods_to_review(), ElementsAre(cluster.cache().FindPod("waits")));
}

TEST(Economy, TheEndOfAPodWithoutGpusRetriesOnlyIfItsNodeWasShort) {
  for (const bool is_short : {false, true}) {
    LiveCluster cluster({NodeOf("n", 1), PodOf("runs"), PodOf("waits")});
    ClusterPod web{{.uid = "web", .name = {"other", "web"}, .node = "n"}};
    web.requests = {{"cpu", is_short ? 16'001 : 1000}};
    cluster.scheduler().UpdatePod(web);
    cluster.Pass(1000);
    cluster.scheduler().RemovePod("web");
    EXPECT_EQ(cluster.scheduler().HasWork(), is_short);
  }
}

TEST(Economy, OnlyANodeWithGpusThatBeginsToSuitASliceWakesIt) {
  LiveCluster cluster({ObjectOf("PersistentVolumeClaim", "a/data", R"({"volumeName": "disk"})"),
                       ObjectOf("PersistentVolume", "disk", R"({"nodeAffinity": {"required":
                           {"nodeSelectorTerms": [{"matchExpressions":
                           [{"key": "zone", "operator": "In", "values": ["a"]}]}]}}})")});
  Scheduler& scheduler = cluster.scheduler();
  ClusterPod pod = ReadClusterPod(PodOf("a/p").Spec(
      "volumes", ParseJson(R"([{"persistentVolumeClaim": {"claimName": "data"}}])").value()));
  pod.uid = "p";
  pod.scheduler = "amvgpu";
  scheduler.UpdatePod(pod);
  const auto wakes_for = [&](const char* name, int cards, const char* zone) {
    const ClusterNode node = ReadClusterNode(NodeOf(name, cards, {{"zone", zone}}));
    EXPECT_EQ(Outcome(scheduler.UpdateNode(node)), "ok");
    int wakes = 0;
    while (const std::optional<Write> write = scheduler.TakeWrite()) {
      const auto* const reservation = std::get_if<WriteReservation>(&write->what);
      if (reservation != nullptr && reservation->wake) ++wakes;
      scheduler.FinishWrite(*write, std::optional<ClusterPod>());
    }
    return wakes;
  };
  EXPECT_EQ(wakes_for("n", 0, "a"), 0);
  EXPECT_EQ(wakes_for("n", 1, "a"), 1);
  EXPECT_EQ(wakes_for("n", 2, "a"), 0);
  EXPECT_EQ(wakes_for("m", 1, "b"), 0);
  EXPECT_EQ(wakes_for("m", 1, "a"), 1);
}

// LiveCluster's clock starts at 08:00:00 of that day.
json::value CreatedAt(const std::string& time, json::value object) {
  object.at("metadata").as_object()["creationTimestamp"] = "2027-01-15T" + time + "Z";
  return object;
}

TEST(Economy, EqualGangsShareOneRefusalAndSmallerOnesAreStillTried) {
  // They are new, so no room is reserved for the first.
  const auto gang = [](const std::string& name, int size) {
    return Copies(size, CreatedAt("08:00:00", PodOf("team/" + name).Group(name, size)));
  };
  LiveCluster cluster(Objects{NodeOf("n", 3), ProjectOf("team", "3"), PodOf("team/runs")} +
                      gang("a", 3) + gang("b", 3) + gang("c", 2));
  cluster.scheduler().RetryAll();
  cluster.Pass(1000);
  const auto pod = [&](const char* uid) -> const PodInfo& { return *cluster.cache().FindPod(uid); };
  ASSERT_NE(pod("a0").scheduling->explanation, nullptr);
  EXPECT_EQ(pod("a0").scheduling->explanation, pod("b2").scheduling->explanation);
  EXPECT_NE(pod("c1").node, nullptr);
}

TEST(Economy, AnOlderJobWithFreshPodsDoesNotCostItsEqualTheReservation) {
  LiveCluster cluster({NodeOf("n", 2), ProjectOf("team", "2"), PodOf("team/runs")});
  const auto create = [&](const std::string& name, const char* job_time, const char* pod_time) {
    cluster.Create(CreatedAt(job_time, PodOf("team/" + name).Job(2)));
    for (json::value pod : Copies(2, CreatedAt(pod_time, PodOf("team/" + name)))) {
      pod.at("metadata")
          .as_object()["ownerReferences"]
          .emplace_array()
          .push_back(
              {{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", name}, {"controller", true}});
      cluster.Create(pod);
    }
  };
  create("waited", "07:00:00", "07:00:00");
  create("resumed", "06:00:00", "08:00:00");
  cluster.scheduler().RetryAll();
  cluster.Pass(1000);
  ASSERT_EQ(cluster.cache().backfill().size(), 1);
  EXPECT_EQ(NameOf(*cluster.cache().backfill().begin()->second.workload), "Job team/waited");
}

}  // namespace
}  // namespace amvgpu
