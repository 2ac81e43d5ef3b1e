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
#include "console/views/workloads.h"

namespace amvgpu::console {
namespace {

std::string Text(const json::value& request, std::string_view key) {
  return AsString(At(request, {key}));
}

ObjectKey KeyOf(const json::value& request) {
  return {Text(request, "kind"), Text(request, "namespace"), Text(request, "name")};
}

Paging PagingOf(const json::value& request, std::int64_t most) {
  const auto number = [&](std::string_view key, std::int64_t otherwise) {
    return std::max<std::int64_t>(0, AsInteger(At(request, {key})).value_or(otherwise));
  };
  return {Text(request, "search"), static_cast<size_t>(number("offset", 0)),
          static_cast<size_t>(std::min(number("size", most), most))};
}

StatusOr<json::value> ViewUsage(Session& session, const json::value& request) {
  const std::string since = Text(request, "since");
  ASSIGN_OR_RETURN(const Days days, ParseDays(since.empty() ? "30d" : since, "", CalendarNow()));
  ASSIGN_OR_RETURN(json::value view, QueryUsage(session, {days, Text(request, "project")}));
  view.as_object()["csv"] = UsageCsv(view, /*headers=*/true);
  return view;
}

StatusOr<json::value> ViewKubeconfig(Session& session, const json::value& request) {
  const std::string project = Text(request, "project");
  const OidcLogin login{Text(request, "issuer"), Text(request, "clientId"),
                        SplitList(Text(request, "scopes"))};
  if (!login.issuer.starts_with("https://") || login.client_id.empty())
    return Invalid("give the OIDC issuer, which begins with https://, and the client's ID");
  if (!session.Look([&](const ClusterView& it) { return it.projects.contains(project); }))
    return Error(StatusCode::kNotFound, "you see no project {}", Quote(project));
  ASSIGN_OR_RETURN(json::value cluster, session.viewer().public_address());
  const std::string server = Text(request, "server");
  if (!server.empty() && cluster.is_object()) cluster.get_object()["server"] = server;
  if (!AsString(At(cluster, {"server"})).starts_with("https://"))
    return Invalid("give the API server's address as members reach it, beginning with https://");
  return MemberKubeconfig(project, cluster, login, "");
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
  if (action == "createProject") return CreateProject(client, project, spec, text("podSecurity"));
  if (action == "changeProject") return ChangeProject(client, project, spec, At(request, {"seen"}));
  if (action == "deleteProject") return DeleteProject(client, project);
  if (action == "setMember")
    return SetMember(client, project, {text("kind"), text("name")}, text("role"));
  if (action == "addSecret") return AssignSecret(client, project, text("source"), text("name"));
  if (action == "addBucket")
    return AssignBucket(client, project,
                        {text("bucket"), text("endpoint"), text("region"), text("credentials")});
  if (action == "refreshSecrets") return RefreshSecrets(client, project, text("name"));
  if (action == "removeSecret") return RemoveSecret(client, project, text("name"));
  if (action == "deleteWorkload") return DeleteWorkload(client, KeyOf(request));
  if (action == "resize") return ResizeFromForm(client, request);
  if (action == "assignNodes")
    return AssignNodes(client, ReadLabels(At(request, {"nodes"})),
                       ReadLabels(At(request, {"seen"})));
  return Invalid("there is no action {}", Quote(action));
}

}  // namespace

StatusOr<json::value> AnswerView(Session& session, const json::value& request) {
  constexpr std::int64_t kMaxNodes = 100;
  const std::string view = Text(request, "view");
  if (view == "overview") return session.Look(OverviewView);
  if (view == "nodes")
    return session.Look([&](const ClusterView& cluster) {
      return NodesView(cluster, PagingOf(request, kMaxNodes), IsTrue(At(request, {"onlyTrouble"})));
    });
  if (view == "zones") return session.Look(ZonesView);
  if (view == "projects") return session.Look(ProjectsView);
  if (view == "project") return QueryProject(session, Text(request, "name"));
  if (view == "workloads")
    return session.Look([&](const ClusterView& cluster) {
      return WorkloadsView(cluster, PagingOf(request, kBoundless));
    });
  if (view == "usage") return ViewUsage(session, request);
  if (view == "users") return QueryUsers(session);
  if (view == "kubeconfig") return ViewKubeconfig(session, request);
  if (view == "explain") return QueryExplain(session, KeyOf(request), /*measures_use=*/false);
  return Invalid("there is no view {}", Quote(view));
}

StatusOr<json::value> AnswerAction(Session& session, const json::value& request) {
  constexpr std::array kReviewed = {"createProject", "changeProject", "deleteProject",
                                    "assignNodes"};
  kube::Client& client = session.client();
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
