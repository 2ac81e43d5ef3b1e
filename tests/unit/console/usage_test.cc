#include "console/views/usage.h"

#include <absl/strings/str_replace.h>

#include <random>

#include "api/names.h"
#include "console/views/clusters.h"
#include "coordinator/reports/report_builder.h"
#include "coordinator/usage/usage_batches.h"
#include "scheduler/cache/booked_shares.h"
#include "tests/unit/scheduler/live_cluster.h"

namespace amvgpu::console {
namespace {

constexpr std::int64_t kHour = 3'600'000'000;

UsageRows UsageOfAnHour(const Cache& cache) {
  BookedShares shares;
  for (const auto& node : cache.nodes()) shares.Add(cache, *node);
  return shares.Over(3'600'000);
}

TEST(Usage, IsSplitByQuotaAndByIdleness) {
  LiveCluster cluster({NodeOf("n", 4), ProjectOf("a", "1"), PodOf("a/whole"), PodOf("a/half", 50),
                       PodOf("other/quarter", 25), PodOf("a/waiting").Cards(4)});
  cluster.Annotate("half", names::kIdleSince, "2026-01-01T00:00:00Z");
  const std::string model = cluster.cache().nodes().front()->offer.devices.front().type;
  EXPECT_EQ(UsageOfAnHour(cluster.cache()),
            (UsageRows{{{"a", true, model}, {kHour * 3 / 2, kHour / 2, kHour / 2}},
                       {{"other", false, model}, {kHour / 4, kHour / 4, 0}}}));
}

TEST(Usage, AMarkThatNoPluginKeepsCurrentIsNotIdleTime) {
  LiveCluster cluster({NodeOf("n", 1), PodOf("p")});
  cluster.Annotate("p", names::kIdleSince, "2026-01-01T00:00:00Z");
  EXPECT_EQ(UsageOfAnHour(cluster.cache()).begin()->second.idle, kHour);
  json::value node = NodeOf("n", 1);
  node.at("metadata").at("annotations").as_object()[names::kNodeStatus] =
      EncodeNodeStatus({.release = "0.2.0", .mode = "coordinator", .resizes = false});
  cluster.Create(node);
  EXPECT_EQ(UsageOfAnHour(cluster.cache()).begin()->second.idle, 0);
}

TEST(Usage, OnlyTheModelThatIsNotEnsuredIsBorrowed) {
  const json::value old =
      ParseJson(absl::StrReplaceAll(ToText(NodeOf("old", 1)), {{"MI300X", "MI210"}})).value();
  LiveCluster cluster({NodeOf("n", 1), old, ProjectOf("a", "1", R"("models": {"MI300X": "1"})"),
                       PodOf("a/one"), PodOf("a/two")});
  const UsageRows rows = UsageOfAnHour(cluster.cache());
  EXPECT_EQ(rows.size(), 2);
  for (const auto& [key, totals] : rows)
    EXPECT_EQ(totals.borrowed, key.model.ends_with("MI210") ? kHour : 0) << key.model;
}

TEST(Usage, CountsAWaitAndAPreemptionOnce) {
  LiveCluster cluster(
      {NodeOf("n", 1), ProjectOf("a", "1"), ProjectOf("b", "0"), PodOf("b/borrower")});
  cluster.Create(PodOf("a/owner"));
  cluster.Pass(5000);
  cluster.Remove("borrower");
  EXPECT_EQ(cluster.scheduler().TakeCountedUsage(),
            (UsageRows{{{"a", true}, {.admissions = 1}},
                       {{"b", true}, {.admissions = 1, .preemptions = 1}}}));
  EXPECT_THAT(cluster.events,
              ElementsAre("owner Preempting: It pre-empts 1 workload of namespace b"));
  cluster.Create(PodOf("b/next"));
  cluster.Pass(7000);
  cluster.Remove("owner");
  EXPECT_EQ(cluster.scheduler().TakeCountedUsage(),
            (UsageRows{{{"b", true}, {.admissions = 1, .waited = 7000}}}));
}

TEST(UsageBatches, NothingIsLostOrDoubledWhenWritesAndTheirAnswersAreLost) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);  // NOLINT(cert-msc32-c, cert-msc51-cpp): tests are repeatable
    UsageBatches batches("leader");
    std::map<std::string, UsageRecord> stored;
    UsageByDay accrued;
    const auto store = [&](bool lands, bool is_answered) {
      const UsageBatches::Batch* const batch = batches.Next();
      if (batch == nullptr || !lands) return;
      if (const std::optional<UsageRecord> record = WithBatch(stored[batch->day], *batch))
        stored[batch->day] = ReadUsageRecord(UsageRecordObject(batch->day, *record));
      if (is_answered) batches.NoteStored();
    };
    for (int step = 0; step < 100; ++step) {
      const UsageRows rows = {{{"a", true, "MI300X"}, {1 + static_cast<int>(random() % 1000)}}};
      batches.Add(DayOf(step / 30 * kDay), rows);
      AddUsage(rows, accrued[DayOf(step / 30 * kDay)]);
      const bool lands = random() % 2 == 0;
      store(lands, random() % 2 == 0);
    }
    while (batches.Next() != nullptr) store(true, true);
    for (const auto& [day, rows] : accrued) EXPECT_EQ(stored[day].rows, rows) << "seed " << seed;
  }
}

TEST(UsageRecord, StaysSmallAndKeepsTheTotal) {
  UsageRecord record;
  for (int i = 0; i < 10'000; ++i)
    AddUsage({{{fmt::format("{:063}", i), true, "AMD Instinct MI300X"}, {kHour, kHour, kHour}}},
             record.rows);
  std::int64_t total = 0;
  for (const auto& [key, totals] : record.rows) total += totals.booked;
  EXPECT_EQ(total, 10'000 * kHour);
  EXPECT_LT(ToText(UsageRecordObject("2026-01-01", record)).size(), 1 << 20);
}

TEST(ParseDays, TakesACountADayOrAMonth) {
  const auto span = [](const char* since, const char* until = "") {
    const StatusOr<Days> days =
        ParseDays(since, until, StartOfDay("2028-03-10").value_or(0) + 5000);
    return days.ok() ? days->first + " " + days->last : Outcome(days);
  };
  EXPECT_EQ(span("1d"), "2028-03-10 2028-03-10");
  for (const char* day : {"10000-01-01", "-9999-01-01", "-999-01-01"})
    EXPECT_THAT(span("1d", day), HasSubstr("is not a day"));
  EXPECT_EQ(span("30d"), "2028-02-10 2028-03-10");
  EXPECT_EQ(span("7d", "2028-01-03"), "2027-12-28 2028-01-03");
  EXPECT_EQ(span("2028-02"), "2028-02-01 2028-02-29");
  EXPECT_EQ(span("2027-12"), "2027-12-01 2027-12-31");
  EXPECT_EQ(span("2028-03-01"), "2028-03-01 2028-03-10");
  for (const char* bad : {"0d", "-3d", "30", "12h", "2028-02-30", "2028-13", "", "infinite-past"})
    EXPECT_THAT(span(bad), HasSubstr("such as 30d")) << bad;
  EXPECT_THAT(span("2028-04-01"), HasSubstr("is after the last"));
  EXPECT_THAT(span("7d", "yesterday"), HasSubstr("is not a day"));
}

TEST(UsageView, SumsOnlyTheDaysAskedFor) {
  const UsageRows rows = {{{"a", true, "X"}, {2 * kHour, kHour / 2, kHour}},
                          {{"a", true, "Y"}, {kHour}}};
  const json::value view =
      UsageView({{"2026-01-01", rows}, {"2026-01-02", rows}, {"2026-01-03", rows}},
                {"2026-01-02", "2026-01-09"}, false);
  EXPECT_EQ(view.at("projects"),
            ParseJson(R"([{"name": "a", "gpuHours": 6.0, "ensuredGpuHours": 5.0,
      "borrowedGpuHours": 1.0, "busyGpuHours": 4.0, "idleGpuHours": 2.0, "admissions": 0,
      "waitSeconds": 0, "preemptions": 0, "models": {"X": 4.0, "Y": 2.0}}])")
                .value());
  const json::value joined =
      JoinViews({{"east", view}, {"down", Unavailable("no route")}, {"west", view}});
  EXPECT_EQ(SumUsage(joined).at(0).at("gpuHours"), 12.0);
  EXPECT_THAT(ToText(joined.at("notes")), HasSubstr("Context down is left out"));
}

TEST(UsageCsv, NamesStayTextInASpreadsheet) {
  const auto line_of = [](const char* ns, const char* model) {
    const std::string text = UsageCsv(
        UsageView({{"2026-01-01", {{{ns, false, model}, {kHour}}}}}, {"2026", "2027"}, false),
        false);
    return text.substr(0, text.find(",1.000000"));
  };
  EXPECT_EQ(line_of("team", "MI300X"), "team,Namespace,MI300X");
  EXPECT_EQ(line_of("1e5", "=1+1"), "'1e5,Namespace,'=1+1");
  EXPECT_EQ(line_of("007", "@a,\"b\"\n"), "'007,Namespace,\"'@a,\"\"b\"\"\n\"");
}

TEST(ProjectReport, HasTheProjectsCardsAndNothingOfOthers) {
  const LiveCluster cluster({NodeOf("n", 2), ProjectOf("a", "1"), ProjectOf("b", "1"),
                             PodOf("b/secret"), PodOf("a/own", 50), PodOf("b/neighbour", 50)});
  ProjectReport report =
      ReportBuilder(cluster.cache()).ReportOf(cluster.cache().catalog().projects.at("a"));
  NodeUse measured;
  for (const char* id : {"gpu0", "gpu1"})
    measured[id] = {.used = 900,
                    .pods = {{{"a", "own"}, {.used = 100}}, {{"b", "neighbour"}, {.used = 800}}}};
  FillInUse(measured, report.nodes.at("n").use);

  const json::value object = json::object{{"report", EncodeProjectReport(report)}};
  EXPECT_THAT(ToText(object), testing::Not(testing::ContainsRegex("secret|neighbour|800|900")));
  const ProjectReport read = ReadProjectReport(object, "a");
  const ReportedNode& node = read.nodes.at("n");
  ASSERT_EQ(node.offer.devices.size(), 1);
  EXPECT_EQ(node.use.at(node.offer.devices.front().id).pods.at({"a", "own"}).used, 100);
  EXPECT_EQ(read.zones.at(""), (ZoneSummary{1, 1, 2 * kWholeCard}));
}

}  // namespace
}  // namespace amvgpu::console
