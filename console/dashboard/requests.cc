#include "console/dashboard/requests.h"

#include "base/collections.h"
#include "base/text.h"
#include "console/actions/members.h"
#include "console/actions/projects.h"
#include "console/actions/resize.h"
#include "console/actions/secrets.h"
#include "console/queries/queries.h"
#include "console/views/cards.h"
#include "console/views/summaries.h"

namespace amvgpu::console {
namespace {

std::string Text(const json::value& request, std::string_view key) {
  return AsString(At(request, {key}));
}

ObjectKey KeyOf(const json::value& request) {
  return {Text(request, "kind"), Text(request, "namespace"), Text(request, "name")};
}

NodePage PageOf(const json::value& request) {
  constexpr std::int64_t kMaxNodes = 100;
  const auto number = [&](std::string_view key) {
    return std::max<std::int64_t>(0, AsInteger(At(request, {key})).value_or(0));
  };
  return {Text(request, "search"), IsTrue(At(request, {"onlyTrouble"})),
          static_cast<size_t>(number("offset")),
          static_cast<size_t>(std::min(number("size"), kMaxNodes))};
}

StatusOr<std::string> ResizeFromForm(kube::Client& client, const json::value& request) {
  const std::string container = Text(request, "container");
  const json::object asked = {{"slice", At(request, {"size"})}};
  const StatusOr<WantedSizes> sizes = ParseWantedSizes(ToText(asked));
  if (!sizes.ok())
    return Invalid(
        "give the memory as a whole number of MiB, the compute from 1 to 100 %, or both");
  return ResizePod(client, {{Text(request, "namespace"), Text(request, "name")},
                            container,
                            sizes->begin()->second,
                            After(std::chrono::seconds(25))});
}

StatusOr<std::string> Perform(kube::Client& client, const json::value& request) {
  const auto text = [&](std::string_view key) { return Text(request, key); };
  const std::string action = text("action");
  const std::string project = text("project");
  const json::object& spec = AsObject(At(request, {"spec"}));
  if (action == "createProject") return CreateProject(client, project, spec);
  if (action == "changeProject") return ChangeProject(client, project, spec);
  if (action == "deleteProject") return DeleteProject(client, project);
  if (action == "setMember")
    return SetMember(client, project, {text("kind"), text("name")}, text("role"));
  if (action == "addSecret") return AssignSecret(client, project, text("source"), text("name"));
  if (action == "addBucket")
    return AssignBucket(client, project,
                        {text("bucket"), text("endpoint"), text("region"), text("credentials")});
  if (action == "removeSecret") return RemoveSecret(client, project, text("name"));
  if (action == "deleteWorkload") return DeleteWorkload(client, KeyOf(request));
  if (action == "resize") return ResizeFromForm(client, request);
  if (action == "assignNodes") return AssignNodes(client, ReadLabels(At(request, {"nodes"})));
  return Invalid("there is no action {}", Quote(action));
}

}  // namespace

StatusOr<json::value> AnswerView(Context& context, const json::value& request) {
  Session& session = context.session();
  const std::string view = Text(request, "view");
  if (view == "overview") {
    json::value overview = session.Look(OverviewView);
    overview.as_object()["history"] = context.History();
    return overview;
  }
  if (view == "nodes")
    return session.Look(
        [&](const ClusterView& cluster) { return NodesView(cluster, PageOf(request)); });
  if (view == "zones") return session.Look(ZonesView);
  if (view == "projects") return session.Look(ProjectsView);
  if (view == "project") return QueryProject(session, Text(request, "name"));
  if (view == "workloads") return session.Look(WorkloadsView);
  if (view == "explain") return QueryExplain(session, KeyOf(request), /*measures_use=*/false);
  return Invalid("there is no view {}", Quote(view));
}

StatusOr<json::value> AnswerAction(Context& context, const json::value& request) {
  constexpr std::array kReviewed = {"createProject", "changeProject", "deleteProject",
                                    "assignNodes"};
  kube::Client& client = context.session().client();
  const auto perform = [&] { return Perform(client, request); };
  ReviewedChange change;
  if (Contains(kReviewed, Text(request, "action"))) {
    ASSIGN_OR_RETURN(change, ChangeAndReview(client, perform));
  } else {
    ASSIGN_OR_RETURN(change.done, perform());
  }
  return json::value(
      json::object{{"done", change.done}, {"warnings", ToJsonArray(change.warnings)}});
}

}  // namespace amvgpu::console
