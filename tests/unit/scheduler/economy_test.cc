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

TEST(Economy, EqualGangsShareOneRefusalAndSmallerOnesAreStillTried) {
  // They are new, so no room is reserved for the first.
  const auto gang = [](const std::string& name, int size) {
    return Copies(size, PodOf("team/" + name).Group(name, size).Created("2027-01-15T08:00:00Z"));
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

}  // namespace
}  // namespace amvgpu
