#include "console/views/doctor.h"

#include "base/text.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

class DoctorTest : public testing::Test {
 protected:
  DoctorTest() { cluster_.nodes["n1"] = ReadNodeView(NodeOf("n1", 1)); }

  PodView& AddPod(const std::string& name, const std::string& component) {
    PodView& pod = cluster_.pods[{"amvgpu-system", name}];
    pod.name = {"amvgpu-system", name};
    pod.component = component;
    pod.is_critical = true;
    pod.settings = std::make_shared<Settings>();
    return pod;
  }

  // Each as "RESULT: MESSAGE; FIX".
  std::vector<std::string> Found(const std::string& check) const {
    const json::value view =
        DoctorView(Diagnose(cluster_, {.server_version = "v1.34.0", .trial_scheduler = "amvgpu"}));
    std::vector<std::string> found;
    for (const json::value& it : AsArray(At(view, {"checks"}))) {
      const auto field = [&](const char* key) { return AsString(At(it, {key})); };
      if (field("check") == check)
        found.push_back(fmt::format("{}: {}; {}", field("result"), field("message"), field("fix")));
    }
    return found;
  }

 private:
  ClusterView cluster_{.sees_nodes = true};
};

TEST_F(DoctorTest, AReadyOldPluginDoesNotHideANewOneThatCrashes) {
  PodView& old = AddPod("a-old", "plugin");
  old.node = "n1";
  old.ready = true;
  EXPECT_THAT(Found("plugin"), ElementsAre(testing::StartsWith("Ok")));

  PodView& crashing = AddPod("b-new", "plugin");
  crashing.node = "n1";
  crashing.troubles = {{"plugin", "Error", "exit status 2"}};
  EXPECT_THAT(Found("plugin"),
              ElementsAre(testing::AllOf(
                  HasSubstr("Problem: the plugin does not run: Error: exit status 2"),
                  HasSubstr("kubectl logs -n amvgpu-system b-new"))));
}

TEST_F(DoctorTest, AStuckHelmHookIsNamedWithTheJobToDelete) {
  PodView& hook = AddPod("cleanup-x", "cleanup");
  hook.owner.owner = {"Job", "cleanup"};
  EXPECT_THAT(Found("install"), ElementsAre(testing::StartsWith("Skipped")));

  hook.troubles = {{"main", "ImagePullBackOff", "no such image"}};
  EXPECT_THAT(Found("install"),
              testing::Contains(testing::AllOf(
                  HasSubstr("Problem: Helm's hook"), HasSubstr("ImagePullBackOff: no such image"),
                  HasSubstr("kubectl delete job -n amvgpu-system cleanup"))));
}

TEST_F(DoctorTest, AnUnschedulableCoordinatorIsAProblemUnlessAnotherIsReady) {
  AddPod("c1", "coordinator").scheduler_says = "1 node(s) had untolerated taint";
  EXPECT_THAT(Found("coordinator"),
              ElementsAre("Problem: c1 is not ready: 1 node(s) had untolerated taint; kubectl "
                          "amvgpu explain -n amvgpu-system c1"));

  AddPod("c2", "coordinator").ready = true;
  EXPECT_THAT(Found("coordinator"), ElementsAre(testing::StartsWith("Warning: c1")));
}

}  // namespace
}  // namespace amvgpu::console
