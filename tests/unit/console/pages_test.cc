#include "cli/text/pages.h"

#include "console/views/summaries.h"
#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

TEST(ProjectPages, ShowStarvedWhileTheJsonKeepsItsState) {
  ClusterView cluster;
  json::value& project = cluster.projects["a"] = ProjectOf("a", "1");
  project.as_object()["status"] = ParseJson(R"({"conditions": [
      {"type": "Ready", "status": "True", "reason": "Ready"},
      {"type": "Starved", "status": "True", "message": "Add a card."}]})")
                                      .value();
  const json::value view = ProjectView(cluster, project, {json::array(), json::array()});
  EXPECT_EQ(AsString(At(view, {"state"})), "Ready");
  EXPECT_THAT(ProjectPage(view, {}), HasSubstr("Add a card."));
  EXPECT_THAT(ProjectsPage(ProjectsView(cluster), {}), HasSubstr("Starved"));
}

}  // namespace
}  // namespace amvgpu::console
