#include "console/dashboard/dashboard.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "base/collections.h"
#include "base/release.h"
#include "base/text.h"
#include "console/dashboard/assets.h"
#include "console/dashboard/requests.h"

namespace amvgpu::console {
namespace {

using Method = http::Route::Method;

StatusOr<std::string> NewToken() {
  std::string bytes(24, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) !=
      1)
    return Unavailable("cannot get random numbers");
  return absl::BytesToHexString(bytes);
}

http::Response ToResponse(const StatusOr<json::value>& answer) {
  const std::map<StatusCode, int> statuses = {{StatusCode::kOk, 200},
                                              {StatusCode::kInvalidArgument, 400},
                                              {StatusCode::kPermissionDenied, 403},
                                              {StatusCode::kNotFound, 404},
                                              {StatusCode::kAborted, 409}};
  const int* const status = Find(statuses, answer.status().code());
  return {status == nullptr ? 502 : *status,
          ToText(answer.ok() ? *answer : json::object{{"error", Plainly(answer.status())}}),
          "application/json"};
}

}  // namespace

StatusOr<std::unique_ptr<Dashboard>> Dashboard::Start(const DashboardOptions& options) {
  auto dashboard = std::make_unique<Dashboard>();
  Dashboard* const self = dashboard.get();
  ASSIGN_OR_RETURN(self->token_, NewToken());
  json::array names;
  for (const auto& [name, connect] : options.contexts) {
    self->contexts_.try_emplace(name, connect);
    names.emplace_back(name);
  }
  const json::value start = {
      {"contexts", names}, {"current", options.current}, {"release", Release()}};
  std::vector<http::Route> routes = {
      {Method::kPost, "/api/contexts", [start](const std::string&) { return ToResponse(start); }},
      {Method::kPost, "/api/view",
       [self](const std::string& body) { return self->Serve(body, AnswerView); }, /*blocks=*/true},
      {Method::kPost, "/api/act",
       [self](const std::string& body) { return self->Serve(body, AnswerAction); },
       /*blocks=*/true}};
  for (const Asset& asset : Assets())
    routes.push_back({Method::kGet, asset.path, [asset](const std::string&) {
                        return http::Response{200, std::string(asset.content), asset.type};
                      }});
  ASSIGN_OR_RETURN(
      self->server_,
      http::Server::Start(
          {.address = "127.0.0.1:" + options.port,
           .guard = [self](const http::Head& head) { return self->Guard(head); },
           .headers =
               {{"Content-Security-Policy",
                 "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                {"X-Content-Type-Options", "nosniff"},
                {"Referrer-Policy", "no-referrer"},
                {"Cache-Control", "no-store"}}},
          std::move(routes)));
  return dashboard;
}

std::string Dashboard::url() const {
  return fmt::format("http://127.0.0.1:{}/#token={}", server_->port(), token_);
}

std::optional<http::Response> Dashboard::Guard(const http::Head& head) const {
  // Another name could be a stranger's that resolves to loopback. Any port will do, for ssh -L.
  const std::string host = head.host.substr(0, head.host.rfind(':'));
  if (host != "127.0.0.1" && host != "localhost")
    return http::Response{403, "use the address that `kubectl amvgpu dashboard` has printed\n"};
  const std::string wanted = "Bearer " + token_;
  const bool has_token =
      head.authorization.size() == wanted.size() &&
      CRYPTO_memcmp(head.authorization.data(), wanted.data(), wanted.size()) == 0;
  if (has_token || FindBy(Assets(), &Asset::path, head.path) != nullptr) return std::nullopt;
  return http::Response{
      401,
      R"({"error": "Open the whole address that `kubectl amvgpu dashboard` has printed. Each run has a new one."})",
      "application/json"};
}

http::Response Dashboard::Serve(const std::string& body, Handler handler) {
  const StatusOr<json::value> request = ParseJson(body);
  if (!request.ok()) return ToResponse(request.status());
  const std::string name = AsString(At(*request, {"context"}));
  Context* const context = Find(contexts_, name);
  if (context == nullptr)
    return ToResponse(
        Error(StatusCode::kNotFound, "the kubeconfig has no context {}", Quote(name)));
  const Status status = context->Reach();
  return ToResponse(status.ok() ? handler(*context, *request) : status);
}

}  // namespace amvgpu::console
