#include "console/views/project_warnings.h"

#include "tests/unit/scheduler/scenario.h"

namespace amvgpu::console {
namespace {

json::value Using(json::value project, const char* gpus) {
  project.as_object()["status"] = json::object{{"used", json::object{{"gpus", gpus}}}};
  return project;
}

json::value WithUid(json::value object) {
  json::object& metadata = object.at("metadata").as_object();
  metadata["uid"] = "uid-" + AsString(metadata.at("name"));
  return object;
}

ProjectObjects ByName(const Objects& projects) {
  ProjectObjects by_name;
  for (const json::value& project : projects)
    by_name[AsString(At(project, {"metadata", "name"}))] = WithUid(project);
  return by_name;
}

// The nodes "east" and "west" have four cards each, and are in the zones of their names.
std::vector<std::string> WarningsOf(const Objects& before, const Objects& after) {
  const Settings settings;
  std::map<std::string, NodeView> nodes;
  for (const char* name : {"east", "west"})
    nodes[name] = ReadNodeView(WithUid(NodeOf(name, 4, {{settings.zone_label, name}})));
  return ProjectWarnings(ByName(before), ByName(after), nodes, settings);
}

TEST(ProjectWarnings, AHarmlessChangeHasNone) {
  EXPECT_THAT(WarningsOf({Using(ProjectOf("a", "3"), "2")},
                         {ProjectOf("a", "2"), ProjectOf("b", "1", R"("zones": ["east"])")}),
              IsEmpty());
}

TEST(ProjectWarnings, AZoneOrParentThatDoesNotExistIsNamed) {
  EXPECT_THAT(
      WarningsOf({}, {ProjectOf("a", "1", R"("zones": ["east", "esat"], "parent": "nobody")")}),
      ElementsAre(HasSubstr("esat"), HasSubstr("nobody")));
}

TEST(ProjectWarnings, OldTroubleIsNotRepeated) {
  const json::value troubled =
      Using(ProjectOf("a", "1", R"("zones": ["north"], "parent": "nobody")"), "2");
  EXPECT_THAT(WarningsOf({troubled}, {troubled, ProjectOf("b", "1")}), IsEmpty());
}

TEST(ProjectWarnings, AssignedNodesMayPutAQuotaOutOfReach) {
  const json::value a = ProjectOf("a", "2", R"("zones": ["east"])");
  EXPECT_THAT(WarningsOf({a}, {a, ProjectOf("b", "1", R"("nodes": ["east"])")}),
              ElementsAre(HasSubstr("project a is ensured 2 GPUs")));
  EXPECT_THAT(WarningsOf({a}, {a, ProjectOf("b", "1", R"("nodes": ["west"])")}), IsEmpty());
}

TEST(ProjectWarnings, OnlyTheFirstQuotaOfAResourceMakesBorrowers) {
  const auto with_cpu = [](const char* name) {
    return ObjectOf("Project", name, R"({"quota": {"cpu": 4}})");
  };
  const json::value a = ProjectOf("a", "1");
  EXPECT_THAT(WarningsOf({a}, {a, with_cpu("b")}),
              ElementsAre(HasSubstr("first cpu quota. In project a,")));
  EXPECT_THAT(WarningsOf({a, with_cpu("b")}, {a, with_cpu("b"), with_cpu("c")}), IsEmpty());
  EXPECT_THAT(WarningsOf({}, {with_cpu("b")}), IsEmpty());
}

TEST(ProjectWarnings, ALowerQuotaTurnsUseIntoBorrowing) {
  EXPECT_THAT(WarningsOf({Using(ProjectOf("a", "3"), "2.5")}, {ProjectOf("a", "2")}),
              ElementsAre(HasSubstr("project a uses 2.5 GPUs, but the quota is 2")));
}

TEST(ProjectWarnings, ANewChildTakesFromItsParentsNamespace) {
  const json::value parent = Using(ProjectOf("a", "4"), "3");
  EXPECT_THAT(WarningsOf({parent}, {parent, ProjectOf("b", "2", R"("parent": "a")")}),
              ElementsAre(HasSubstr("the children of project a leave it only 2")));
}

TEST(ProjectWarnings, AParentsLimitCountsItsChildrenOnce) {
  const json::value child = Using(ProjectOf("b", "1", R"("parent": "a")"), "3");
  const Objects before = {Using(ProjectOf("a", "2"), "4"), child};
  EXPECT_THAT(WarningsOf(before, {ProjectOf("a", "2", R"("limit": {"gpus": 4})"), child}),
              IsEmpty());
  EXPECT_THAT(WarningsOf(before, {ProjectOf("a", "2", R"("limit": {"gpus": 3})"), child}),
              ElementsAre(HasSubstr("its children use 4 GPUs, which is above the limit of 3")));
}

TEST(ProjectWarnings, AChildBringsItsUseIntoItsNewFamily) {
  const json::value parent = ProjectOf("a", "2", R"("limit": {"gpus": 2})");
  EXPECT_THAT(WarningsOf({parent, Using(ProjectOf("b", "1"), "3")},
                         {parent, ProjectOf("b", "1", R"("parent": "a")")}),
              ElementsAre(HasSubstr("above the limit of 2"), HasSubstr("but the quota is 2")));
}

TEST(ProjectWarnings, ADeletedParentLeavesItsChildrenAtTheTopAndItsPodsBorrowing) {
  const json::value child = Using(ProjectOf("b", "1", R"("parent": "a")"), "1");
  EXPECT_THAT(WarningsOf({Using(ProjectOf("a", "4"), "3"), child}, {child}),
              ElementsAre(HasSubstr("project b has lost its parent a"),
                          HasSubstr("namespace a still uses 2 GPUs")));
}

}  // namespace
}  // namespace amvgpu::console
