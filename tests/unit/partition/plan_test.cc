#include "api/partition_plan.h"
#include "daemon/reporting/labels.h"
#include "partition/blockers.h"
#include "partition/orders.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

PhysicalCard Dividable(int index) {
  return {Mi300x(index).address, {{"spx", "nps1"}, {"spx", "dpx", "qpx", "cpx"}, {"nps1", "nps4"}}};
}

std::vector<std::string> Phases(const std::vector<PhysicalCard>& boards,
                                const std::vector<std::string>& texts) {
  Declarations declarations;
  for (const std::string& text : texts) declarations.push_back(ParseDeclaration(text).value());
  std::vector<std::string> phases;
  for (const Progress& progress : PlanPartitions(boards, declarations))
    phases.emplace_back(NameOf(progress.phase));
  return phases;
}

TEST(Declaration, ReadsAsPeopleTypeItAndNamesAMistake) {
  EXPECT_EQ(ParseDeclaration(" 83:00.0 = CPX_NPS4 ,\n SPX,").value().Text(),
            "spx,0000:83:00.0=cpx_nps4");
  EXPECT_THAT(Outcome(ParseDeclaration("cpx,nps4")), HasSubstr("as in cpx_nps4"));
  EXPECT_THAT(Outcome(ParseDeclaration("card1=cpx")), HasSubstr("not a PCI address"));
  EXPECT_THAT(Outcome(ParseDeclaration("83:00.0")), HasSubstr("has no mode"));
  for (const char* bad : {"nps4_cpx", "cpx_", "cpx_cpx_nps4", "83:00.0="})
    EXPECT_THAT(Outcome(ParseDeclaration(bad)), HasSubstr("not a partition mode"));
  EXPECT_EQ(ParseNodeDeclarations("a:cpx; b:83:00.0=dpx").value().at("b").Text(),
            "0000:83:00.0=dpx");
}

TEST(Declaration, AnIdFromAmdSmiStandsForItsCardsAddress) {
  const std::vector<Device> devices = {
      {.id = "52ff74a1-0000-1000-8000-000000000001", .address = "0000:01:00.0"},
      {.id = "GPU-5200000000000002-0", .mode = "dpx", .address = "0000:02:00.0"},
      {.id = "GPU-5200000000000002-1", .mode = "dpx", .address = "0000:02:00.0"}};
  const auto resolved = [&](const char* text, UnknownIds unknown = UnknownIds::kRefuse) {
    const StatusOr<Declaration> declaration =
        ResolveIds(ParseDeclaration(text).value(), devices, unknown);
    return declaration.ok() ? declaration->Text() : Outcome(declaration);
  };
  EXPECT_EQ(resolved("520074A1-0000-1000-8000-000000000001=cpx"), "0000:01:00.0=cpx");
  EXPECT_EQ(resolved("52ff74a1-0000-1000-8000-000000000002=spx"), "0000:02:00.0=spx");
  EXPECT_THAT(resolved("520174a1-0000-1000-8000-000000000002=spx"),
              HasSubstr("give the card's address, 0000:02:00.0"));
  EXPECT_THAT(resolved("01:00.0=dpx,52ff74a1-0000-1000-8000-000000000001=cpx"),
              HasSubstr("named twice"));
  const char* const elsewhere = "dpx,52ff74a1-0000-1000-8000-000000000009=cpx";
  EXPECT_THAT(resolved(elsewhere), HasSubstr("the node has no card"));
  EXPECT_EQ(resolved(elsewhere, UnknownIds::kSkip), "dpx");
}

TEST(PartitionPlan, TheStrongestDeclarationThatCoversACardWins) {
  EXPECT_THAT(Phases({Dividable(0), Dividable(1), Dividable(2)},
                     {"01:00.0=spx", "tpx,02:00.0=cpx", "03:00.0=spx"}),
              ElementsAre("Applied", "Draining", "Refused"));
}

TEST(PartitionPlan, AModeForAllPassesOverCardsThatAreExcludedOrHaveNone) {
  PhysicalCard excluded = Dividable(1);
  excluded.excluded = true;
  EXPECT_THAT(Phases({Dividable(0), excluded, {Mi300x(2).address}}, {"cpx"}),
              ElementsAre("Draining", "", ""));
  EXPECT_THAT(Phases({Dividable(0), excluded}, {"cpx_nps4,02:00.0=cpx_nps4"}),
              ElementsAre("Refused", "Refused"));
}

TEST(PartitionPlan, AMemoryModeMustCoverEveryCardThatHasOne) {
  EXPECT_THAT(Phases({Dividable(0), Dividable(1)}, {"cpx_nps4,02:00.0=spx"}),
              ElementsAre("Refused", "Applied"));
  EXPECT_THAT(
      Phases({Dividable(0), Dividable(1), {Mi300x(2).address}}, {"cpx_nps4,02:00.0=qpx_nps4"}),
      ElementsAre("NeedsReload", "NeedsReload", ""));
}

TEST(Blockers, PodsOnOtherCardsAreBlamedOnlyWhenNobodyElseIsThere) {
  const Blocker neighbour{{7, "python", {"uid-a"}}, "team/a"};
  const std::vector<CardUser> shares = {{.pod_uid = "uid-a"}};
  EXPECT_EQ(
      ExplainBusy({neighbour}, shares),
      R"(on this kernel any GPU user blocks every card; waiting for process 7 ("python") in pod team/a)");
  EXPECT_EQ(ExplainBusy({neighbour, {{9, "gpuagent", {"uid-b"}}, "ops/exporter"}}, shares),
            R"(the driver is kept busy by process 9 ("gpuagent") in pod ops/exporter)");
}

TEST(Formats, Version1OfTheOrdersAndOfTheNodeStatusOpens) {
  const TemporaryFolder state;
  EXPECT_EQ(
      LoadOrders(state.Write("o", R"({"version":1,"annotations":{"amvgpu.io/partition":"cpx"}})")),
      (StringMap{{"amvgpu.io/partition", "cpx"}}));
  const std::string text =
      R"({"version":1,"release":"0.1.0","mode":"hami","problem":"p","noDmem":"d","partitionProblem":"q","hasKfdNode":true,)"
      R"("groups":[44],"cards":[{"address":"a","profile":"spx_nps1","computeModes":["spx"],"memoryModes":["nps1"],)"
      R"("virtualFunction":true,"excluded":true,"fault":"f","lasting":true,"missing":true,"warning":"w",)"
      R"("missingPartitions":1,"wanted":"cpx","phase":"Busy","message":"m"}]})";
  EXPECT_EQ(EncodeNodeStatus(DecodeNodeStatus(text).value()), text);
}

TEST(Labels, AProductsNameNeverMakesOneThatKubernetesWouldRefuse) {
  Gpu gpu = Mi300x(0);
  gpu.board_name = "(Aldebaran/MI200) [" + std::string(60, 'x') + "]";
  const StringMap labels = LabelsFor({gpu}, {}, {"6.8.5+fix", ""});
  EXPECT_EQ(labels.at("amd.com/gpu.product-name"), "AldebaranMI200_" + std::string(48, 'x'));
  EXPECT_EQ(labels.at("amd.com/gpu.driver-version"), "6.8.5fix");
  for (const auto& [key, value] : labels) EXPECT_LE(key.substr(key.find('/') + 1).size(), 63);
}

}  // namespace
}  // namespace amvgpu
