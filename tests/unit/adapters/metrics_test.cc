#include "coordinator/metrics/metrics.h"

#include <future>

#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

std::string ScrapeOf(SchedulerMetrics& source) {
  http::Metrics metrics;
  source.Write(metrics);
  return std::move(metrics).ToResponse().body;
}

TEST(SchedulerMetrics, AScrapeDuringADecisionGivesTheLastOnesFigures) {
  SharedScheduler scheduler({});
  SchedulerMetrics metrics(scheduler);
  scheduler.Lock()->StartLeading();
  for (int i = 0; i < 200; ++i)
    ASSERT_EQ(Outcome(scheduler.Lock()->UpdateNode(NodeWith(fmt::format("n{}", i), {Mi300x(0)}))),
              "ok");
  const std::string before = ScrapeOf(metrics);
  EXPECT_THAT(before, HasSubstr(R"(hami_gpu_shared_count{node="n199")"));
  {
    const auto deciding = scheduler.Lock();
    deciding->UpdatePod({MakePod("new", {Asking("main", 1)}, "gpu0,AMD,1,8:;")});
    EXPECT_EQ(std::async(std::launch::async, ScrapeOf, std::ref(metrics)).get(), before);
  }
  EXPECT_THAT(ScrapeOf(metrics), HasSubstr(R"(pod="new")"));
}

}  // namespace
}  // namespace amvgpu
