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

}  // namespace
}  // namespace amvgpu
