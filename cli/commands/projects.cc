// project and its subcommands.
#include "console/actions/projects.h"

#include "base/text.h"
#include "cli/commands/contexts.h"
#include "cli/text/documents.h"
#include "console/actions/members.h"
#include "console/actions/secrets.h"
#include "console/queries/queries.h"
#include "console/views/clusters.h"
#include "console/views/summaries.h"

namespace amvgpu::console {
namespace {

constexpr std::array kQuotas = {"gpus", "cpu", "memory", "ephemeral-storage"};

json::value UnlessNone(const std::string& text) {
  return text == "none" ? json::value() : json::value(text);
}

// Null for "none".
StatusOr<json::value> ParseWeight(const std::string& text) {
  if (text == "none") return json::value();
  StatusOr<json::value> weight = ParseJson(text);
  if (weight.ok() && weight->is_number()) return weight;
  return Invalid("{} is not a number such as 2 or 0.5", Quote(text));
}

// Null for "none".
StatusOr<json::value> ParseSeconds(const std::string& text) {
  if (text == "none") return json::value();
  if (const auto seconds = ParseNumber<std::uint32_t>(text)) return json::value(*seconds);
  return Invalid("{} is not a whole number of seconds", Quote(text));
}

// The flags' values have been checked by the parser.
json::object SpecOf(const Call& call) {
  json::object quota;
  json::object limit;
  for (const char* resource : kQuotas) {
    if (call.Has(resource)) quota[resource] = UnlessNone(call.Value(resource));
    if (const std::string flag = fmt::format("limit-{}", resource); call.Has(flag))
      limit[resource] = UnlessNone(call.Value(flag));
  }
  json::object models;
  for (const std::string& entry : call.All("model"))
    models[entry.substr(0, entry.find('='))] = UnlessNone(entry.substr(entry.find('=') + 1));
  json::object spec;
  if (!quota.empty()) spec["quota"] = quota;
  if (!limit.empty()) spec["limit"] = limit;
  if (call.Has("parent")) spec["parent"] = UnlessNone(call.Value("parent"));
  if (call.Has("weight")) spec["weight"] = ParseWeight(call.Value("weight")).value_or(nullptr);
  if (call.Has("min-run-seconds"))
    spec["minRunSeconds"] = ParseSeconds(call.Value("min-run-seconds")).value_or(nullptr);
  if (call.Has("idle-timeout-seconds"))
    spec["idleTimeoutSeconds"] = ParseSeconds(call.Value("idle-timeout-seconds")).value_or(nullptr);
  if (!models.empty()) spec["models"] = models;
  if (call.Has("description")) spec["description"] = call.Value("description");
  if (call.Has("zones"))
    spec["zones"] =
        call.Value("zones") == "none" ? json::value() : ToJsonArray(SplitList(call.Value("zones")));
  return spec;
}

Flags SpecFlags() {
  const auto has_equals = [](const std::string& text) {
    return text.find('=') != std::string::npos ? OkStatus() : Invalid("write it as MI300X=2");
  };
  return {{"gpus", "CARDS", "Ensured physical cards, such as 2 or 0.5"},
          {"cpu", "CORES", "Ensured cores"},
          {"memory", "SIZE", "Ensured memory, such as 800Gi"},
          {"ephemeral-storage", "SIZE", "Ensured local storage"},
          {"limit-gpus", "CARDS", "The most cards that it may use, borrowed ones included"},
          {"limit-cpu", "CORES", "The most cores that it may use"},
          {"limit-memory", "SIZE", "The most memory that it may use"},
          {"limit-ephemeral-storage", "SIZE", "The most local storage that it may use"},
          {"parent", "PROJECT", "The project out of whose quota this one's is taken"},
          {.name = "weight",
           .type = "NUMBER",
           .help = "Its share of idle GPUs under fair sharing (default: 1)",
           .set = [](const std::string& text) { return ParseWeight(text).status(); }},
          {.name = "min-run-seconds",
           .type = "SECONDS",
           .help = "For so long, only a project within its quota may pre-empt its workloads",
           .set = [](const std::string& text) { return ParseSeconds(text).status(); }},
          {.name = "idle-timeout-seconds",
           .type = "SECONDS",
           .help = "A slice that is idle for so long is pre-empted first when its room is needed",
           .set = [](const std::string& text) { return ParseSeconds(text).status(); }},
          {.name = "model",
           .type = "MODEL=CARDS",
           .help = "How much of --gpus is on this model; may be repeated",
           .set = has_equals},
          {"zones", "LIST", "The zones that its GPU pods may use"},
          {"description", "TEXT", "Shown with the project"}};
}

Member MemberOf(const Call& call) {
  return {call.IsOn("group") ? "Group" : "User", call.Operand(1)};
}

constexpr const char* kNoProject =
    "No project found. `kubectl amvgpu project create NAME --gpus N` makes one.";

StatusOr<json::value> QueryProjects(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  return session->Look(ProjectsView);
}

StatusOr<Exit> Create(const Call& call) {
  return ActOnProjects(call, [&](kube::Client& client) {
    return CreateProject(client, call.Operand(0), SpecOf(call), call.Value("pod-security"));
  });
}

StatusOr<Exit> List(const Call& call) {
  ASSIGN_OR_RETURN(json::value view, AskContexts(call, QueryProjects));
  if (NamesSeveralContexts(call)) view.as_object()["totals"] = SumProjects(view);
  return UnlessIncomplete(view, Show(call, view, ProjectsPage, kNoProject));
}

StatusOr<Exit> Tree(const Call& call) {
  ASSIGN_OR_RETURN(const json::value view, QueryProjects(call));
  return Show(call, view, ProjectTreePage, kNoProject);
}

StatusOr<Exit> Describe(const Call& call) {
  ASSIGN_OR_RETURN(Viewer viewer, ConnectThroughKubectl(AccessOf(call), call.Operand(0)));
  const auto session = std::make_unique<Session>(std::move(viewer));
  RETURN_IF_ERROR(session->Load(Session::Keep::kOnce));
  RETURN_IF_ERROR(session->LoadOwners(Session::Keep::kOnce));
  session->ResolveOwners(call.Operand(0));
  ASSIGN_OR_RETURN(const json::value view, QueryProject(*session, call.Operand(0)));
  return Show(call, view, ProjectPage);
}

StatusOr<Exit> SetQuota(const Call& call) {
  if (SpecOf(call).empty()) return BadUsage("nothing to change; give --gpus or another flag");
  return ActOnProjects(call, [&](kube::Client& client) {
    return ChangeProject(client, call.Operand(0), SpecOf(call));
  });
}

StatusOr<Exit> Delete(const Call& call) {
  return ActOnProjects(
      call, [&](kube::Client& client) { return DeleteProject(client, call.Operand(0)); });
}

StatusOr<Exit> AddMember(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return SetMember(client, call.Operand(0), MemberOf(call), call.Value("role", "edit"));
  });
}

StatusOr<Exit> RemoveMember(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return SetMember(client, call.Operand(0), MemberOf(call), "");
  });
}

StatusOr<Exit> AddSecret(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return AssignSecret(client, call.Operand(0), call.Operand(1), call.Value("name"));
  });
}

StatusOr<Exit> AddBucket(const Call& call) {
  const Bucket bucket{call.Operand(1), call.Value("endpoint"), call.Value("region"),
                      call.Value("credentials")};
  return Act(call,
             [&](kube::Client& client) { return AssignBucket(client, call.Operand(0), bucket); });
}

StatusOr<Exit> Refresh(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return RefreshSecrets(client, call.Operand(0), call.Operand(1));
  });
}

StatusOr<Exit> DropSecret(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return RemoveSecret(client, call.Operand(0), call.Operand(1));
  });
}

StatusOr<Exit> Kubeconfig(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, Connect(call));
  RETURN_IF_ERROR(GetProject(session->client(), call.Operand(0)).status());
  ASSIGN_OR_RETURN(json::value cluster, session->viewer().public_address());
  if (call.Has("server") && cluster.is_object())
    cluster.get_object()["server"] = call.Value("server");
  RETURN_IF_ERROR(Print(FormatYaml(MemberKubeconfig(
      call.Operand(0), cluster, {call.Value("issuer"), call.Value("client-id"), call.All("scope")},
      call.Value("name")))));
  return Exit::kDone;
}

}  // namespace

Commands ProjectCommands() {
  const Flag group{"group", "", "NAME is a group, not a user"};
  const auto is_https = [](const std::string& text) {
    return text.starts_with("https://") ? OkStatus() : Invalid("it must begin with https://");
  };
  return {
      {"project", "", "Manage teams: their quotas, members, secrets and storage"},
      {"project create", "NAME", "Create a project, and its namespace", "",
       SpecFlags() +
           Flags{{"pod-security", "baseline|restricted",
                  "Enforce this level in the namespace, so that no member's pod is privileged"}},
       Create},
      {"project list", "", "Show what each project is ensured, uses and borrows", "",
       WithContextsFlags(WithOutputFlags()), List},
      {"project tree", "", "Show each project below its parent",
       "A parent's figures include its children's.", WithOutputFlags(), Tree},
      {"project describe", "PROJECT", "Show a project's quota, workloads, members and secrets", "",
       WithOutputFlags(), Describe},
      {"project set-quota", "PROJECT", "Change a project",
       "Fields that you omit keep their values, and the value `none` removes one. It warns if the "
       "change\nharms a project.",
       SpecFlags(), SetQuota},
      {"project delete",
       "PROJECT",
       "Delete a project and its members' rights",
       "Its namespace, pods and secrets stay.",
       {},
       Delete},
      {"project add-member",
       "PROJECT NAME",
       "Give a user or a group a role in the project's namespace",
       "",
       {{"role", "view|edit|admin", "One of Kubernetes' own roles (default: edit)"}, group},
       AddMember},
      {"project remove-member", "PROJECT NAME", "Take that role away", "", {group}, RemoveMember},
      {"project add-secret",
       "PROJECT NAMESPACE/SECRET",
       "Copy an existing secret to a project",
       "`project describe` says when the original has changed.",
       {{"name", "NAME", "Of the copy (default: the same)"}},
       AddSecret},
      {"project add-bucket",
       "PROJECT BUCKET",
       "Give a project an S3 bucket's settings",
       "They become the secret s3-BUCKET, which a pod takes with envFrom.",
       {{"endpoint", "URL", "Default: AWS's"},
        {"region", "REGION", "The bucket's region"},
        {"credentials", "NAMESPACE/SECRET", "With AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"}},
       AddBucket},
      {"project refresh-secrets",
       "PROJECT [SECRET]",
       "Renew the copies whose originals have changed",
       "",
       {},
       Refresh},
      {"project remove-secret",
       "PROJECT SECRET",
       "Remove an assigned secret, or a bucket's",
       "",
       {},
       DropSecret},
      {"project kubeconfig",
       "PROJECT",
       "Print a kubeconfig for the project's members",
       "It holds no credential. Members log in through kubelogin, the plugin `kubectl oidc-login`.",
       {{.name = "issuer",
         .type = "URL",
         .help = "The OIDC issuer that the API server trusts",
         .required = true,
         .set = is_https},
        {.name = "client-id", .type = "ID", .help = "The OIDC client", .required = true},
        {"scope", "SCOPE", "An extra scope, such as email or groups; may be repeated"},
        {"name", "NAME", "Of its context, cluster and user (default: PROJECT@SERVER)"},
        {.name = "server",
         .type = "URL",
         .help = "The API server as members reach it (default: as you do)",
         .set = is_https}},
       Kubeconfig}};
}

}  // namespace amvgpu::console
