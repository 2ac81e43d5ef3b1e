#include "api/names.h"
#include "console/plan/object_store.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

class PlanByClaims : public testing::Test {
 protected:
  PlanByClaims() { Step(ToText(NodeOf("n1", 1))); }

  void Step(const std::string& yaml) {
    std::vector<std::string> warnings;
    ASSERT_EQ(Outcome(store_.Step(ParseManifests("file", yaml, warnings).value(), warnings)), "ok");
    EXPECT_THAT(warnings, IsEmpty());
  }

  const PlannedPod& last() const { return store_.planner().pods().back(); }

 private:
  ObjectStore store_{Settings{.delivery = Delivery::kDra}};
};

constexpr const char* kPodOfTemplate = R"(
kind: Pod
metadata: {name: p}
spec:
  resourceClaims: [{name: gpu, resourceClaimTemplateName: slice}]
  containers: [{name: main, resources: {claims: [{name: gpu}]}}]
)";

std::string TemplateWith(const std::string& fields) {
  return R"(
kind: ResourceClaimTemplate
metadata: {name: slice}
spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.amd.com, )" +
         fields + "}}]}}}";
}

TEST_F(PlanByClaims, AManifestWithLimitsRunsUnchanged) {
  Step(ToText(json::value(PodOf("team/p", 25))));
  EXPECT_EQ(last().state, PlannedPod::State::kRunning);
  EXPECT_TRUE(IsByClaim(last().pod));
}

TEST_F(PlanByClaims, APodWaitsForItsTemplateAndThenGetsItsSize) {
  Step(kPodOfTemplate);
  EXPECT_EQ(last().reason, "the plan has no ResourceClaimTemplate slice");
  Step(TemplateWith("count: 1, capacity: {requests: {memory: 16Gi, computeUnits: 72}}"));
  EXPECT_THAT(last().pod.annotations.at(names::kAllocated), HasSubstr(",16384,"));
  EXPECT_TRUE(last().pod.annotations.contains(names::kClaimRequests));
}

TEST_F(PlanByClaims, AnUnsupportedFormIsRefusedByName) {
  Step(TemplateWith("adminAccess: true"));
  Step(kPodOfTemplate);
  EXPECT_EQ(last().state, PlannedPod::State::kRefused);
  EXPECT_THAT(last().reason, HasSubstr("adminAccess"));
}

}  // namespace
}  // namespace amvgpu::console
