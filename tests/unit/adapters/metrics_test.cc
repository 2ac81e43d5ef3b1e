#include "coordinator/metrics/metrics.h"

#include <future>

#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

std::string ScrapeOf(SchedulerMetrics& source) {
  http::Metrics metrics;
  source.Write(metrics);
  http::Response response = std::move(metrics).ToResponse();
  for (std::string piece; response.next_piece && !(piece = response.next_piece()).empty();)
    response.body += piece;
  return response.body;
}

TEST(Metrics, PostponedSeriesKeepTheirPlaceAndComeInSmallPieces) {
  constexpr size_t kSeries = 20'000;
  http::Metrics metrics;
  metrics.Gauge("none", "No series.");
  metrics.AddLater(0, [](size_t, http::Metrics&) { ADD_FAILURE(); });
  metrics.Gauge("many", "Many series.");
  metrics.AddLater(kSeries,
                   [](size_t i, http::Metrics& page) { page.Add(1, {{"n", std::to_string(i)}}); });
  metrics.Gauge("last", "One series.");
  metrics.Add(2, {{"text", "a\"b\\c\nd"}});

  std::string expected =
      "# HELP none No series.\n# TYPE none gauge\n# HELP many Many series.\n# TYPE many gauge\n";
  for (size_t i = 0; i < kSeries; ++i) expected += fmt::format("many{{n=\"{}\"}} 1\n", i);
  expected +=
      "# HELP last One series.\n# TYPE last gauge\n"
      R"(last{text="a\"b\\c\nd"} 2)"
      "\n";
  http::Response response = std::move(metrics).ToResponse();
  for (std::string piece; !(piece = response.next_piece()).empty(); response.body += piece)
    EXPECT_LT(piece.size(), expected.size() / 4);
  EXPECT_TRUE(response.body == expected);
}

TEST(SharedScheduler, APeekDoesNotWaitForWorkThatChangesNothing) {
  SharedScheduler scheduler({});
  auto deciding = scheduler.Lock();
  ASSERT_EQ(Outcome(deciding->UpdateNode(NodeWith("n1", {Mi300x(0)}))), "ok");
  const auto count_nodes = [&] {
    return scheduler.Peek([](const Cache& cache) { return cache.nodes().size(); });
  };
  EXPECT_EQ(deciding.Read([&](const Scheduler&) {
    return std::async(std::launch::async, count_nodes).get();
  }),
            1);
}

TEST(SharedScheduler, APeekWaitsForAChangeToEnd) {
  SharedScheduler scheduler({});
  std::future<size_t> nodes;
  {
    auto changing = scheduler.Lock();
    changing.Read([](const Scheduler&) {});
    nodes = std::async(std::launch::async, [&] {
      return scheduler.Peek([](const Cache& cache) { return cache.nodes().size(); });
    });
    for (int i = 0; i < 200; ++i)
      ASSERT_EQ(Outcome(changing->UpdateNode(NodeWith(fmt::format("n{}", i), {Mi300x(0)}))), "ok");
  }
  EXPECT_EQ(nodes.get(), 200);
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
