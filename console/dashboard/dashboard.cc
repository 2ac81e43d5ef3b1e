#include "console/dashboard/dashboard.h"

#include "base/collections.h"
#include "base/release.h"
#include "console/dashboard/assets.h"
#include "console/dashboard/requests.h"
#include "console/views/clusters.h"

namespace amvgpu::console {
namespace {

constexpr Duration kWaitsForCluster{4000};

http::Response ToResponse(const StatusOr<json::value>& answer) {
  if (answer.ok()) return {200, ToText(*answer), "application/json"};
  const std::map<StatusCode, int> statuses = {{StatusCode::kInvalidArgument, 400},
                                              {StatusCode::kPermissionDenied, 403},
                                              {StatusCode::kNotFound, 404},
                                              {StatusCode::kAborted, 409}};
  const int* const status = Find(statuses, answer.status().code());
  return Refusal(IsLoginRefused(answer.status()) ? 401
                 : status == nullptr             ? 502
                                                 : *status,
                 Plainly(answer.status()));
}

StatusOr<json::value> ServeContexts(Gate& gate, const http::Request& sent) {
  ASSIGN_OR_RETURN(json::object start, gate.Describe(sent.head));
  start["release"] = Release();
  return json::value(std::move(start));
}

// All are opened first, so that they connect side by side and share one time limit.
StatusOr<json::value> ViewClusters(Gate& gate, const http::Head& head) {
  ASSIGN_OR_RETURN(const json::object start, gate.Describe(head));
  if (IsTrue(start.at("inCluster"))) return Invalid("this console serves one cluster");
  std::map<std::string, std::shared_ptr<Context>> contexts;
  for (const std::string& name : AsStrings(start.at("contexts"))) {
    ASSIGN_OR_RETURN(contexts[name], gate.Open(head, name));
  }
  const Deadline deadline = After(kWaitsForCluster / 4);
  std::vector<ContextAnswer> answers;
  for (const auto& [name, context] : contexts) {
    const StatusOr<std::shared_ptr<Session>> session = context->Reach(deadline);
    answers.push_back({name,
                       session.ok() ? StatusOr<json::value>((*session)->Look(ClusterSummary))
                                    : Unavailable("{}", Plainly(session.status())),
                       AsString(At(start.at("servers"), {name}))});
  }
  return ClustersView(answers);
}

StatusOr<json::value> ServeView(Gate& gate, const http::Request& sent) {
  ASSIGN_OR_RETURN(const json::value request, ParseJson(sent.body));
  if (At(request, {"view"}) == "clusters") return ViewClusters(gate, sent.head);
  ASSIGN_OR_RETURN(const auto context, gate.Open(sent.head, AsString(At(request, {"context"}))));
  ASSIGN_OR_RETURN(const auto session, context->Reach(After(kWaitsForCluster)));
  ASSIGN_OR_RETURN(json::value view, AnswerView(*session, request));
  if (At(request, {"view"}) == "overview") view.as_object()["history"] = context->History();
  return view;
}

StatusOr<json::value> ServeAction(Gate& gate, const http::Request& sent) {
  ASSIGN_OR_RETURN(const json::value request, ParseJson(sent.body));
  ASSIGN_OR_RETURN(const auto context, gate.Open(sent.head, AsString(At(request, {"context"}))));
  ASSIGN_OR_RETURN(const auto session, context->Reach(After(kWaitsForCluster)));
  return AnswerAction(*session, request);
}

}  // namespace

StatusOr<std::unique_ptr<http::Server>> StartDashboard(const std::string& address, Gate& gate) {
  using Method = http::Route::Method;
  std::vector<http::Route> routes = http::ProbeRoutes([] { return OkStatus(); });
  for (const auto& route : {std::pair("/api/contexts", &ServeContexts),
                            {"/api/view", &ServeView},
                            {"/api/act", &ServeAction}})
    routes.push_back({Method::kPost, route.first,
                      [&gate, serve = route.second](const http::Request& sent) {
                        return ToResponse(serve(gate, sent));
                      },
                      /*blocks=*/true});
  for (const Asset& asset : Assets())
    routes.push_back({Method::kGet, asset.path, [asset](const http::Request&) {
                        return http::Response{200, std::string(asset.content), asset.type};
                      }});
  return http::Server::Start(
      {.address = address,
       .guard = [&gate](const http::Head& head) { return gate.Guard(head); },
       .headers =
           {{"Content-Security-Policy",
             "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
            {"X-Content-Type-Options", "nosniff"},
            {"Referrer-Policy", "no-referrer"},
            {"Cache-Control", "no-store"}}},
      std::move(routes));
}

}  // namespace amvgpu::console
