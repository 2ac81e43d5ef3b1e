#include "console/dashboard/login_gate.h"

#include <absl/strings/escaping.h>

#include <atomic>

#include "base/text.h"
#include "console/manifests/manifests.h"
#include "kube/paths.h"

namespace amvgpu::console {
namespace {

constexpr std::string_view kBearer = "Bearer ";

std::string TokenOf(const http::Head& head) { return head.authorization.substr(kBearer.size()); }

struct Identity {
  std::string user;
  std::string whole;  // all that rights can depend on
};

StatusOr<Identity> WhoIs(kube::Client& viewer) {
  ASSIGN_OR_RETURN(const json::value review,
                   viewer.Post("/apis/authentication.k8s.io/v1/selfsubjectreviews", json::object(),
                               kube::Soon()));
  json::object info = AsObject(At(review, {"status", "userInfo"}));
  json::object extra = AsObject(info["extra"]);
  extra.erase("authentication.kubernetes.io/credential-id");  // each token has its own
  info["extra"] = std::move(extra);
  return Identity{AsString(info["username"]), ToText(info)};
}

// In all namespaces, if `ns` is empty.
bool MayList(kube::Client& viewer, const char* resource, const std::string& ns = "",
             const char* group = "") {
  const json::object asked = {
      {"namespace", ns}, {"verb", "list"}, {"group", group}, {"resource", resource}};
  const StatusOr<json::value> review = viewer.Post(
      "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
      json::object{{"spec", json::object{{"resourceAttributes", asked}}}}, kube::Soon());
  return review.ok() && IsTrue(At(*review, {"status", "allowed"}));
}

}  // namespace

LoginGate::LoginGate(Options options)
    : options_(std::move(options)), own_client_(options_.connection) {
  closer_.Start([this](const std::stop_token&) {
    CloseContexts("");
    return std::chrono::seconds(10);
  });
}

// The proxy knows the viewer by a cookie, which a browser may also send with another site's
// request. Such a request can have our header only after a preflight, which nothing here grants.
std::optional<http::Response> LoginGate::Guard(const http::Head& head) const {
  if (!head.path.starts_with("/api/")) return std::nullopt;
  if (head.requested_with != "amvgpu" ||
      (!head.fetch_site.empty() && head.fetch_site != "same-origin"))
    return Refusal(403, "Only the console's own page may send this request.");
  if (!head.authorization.starts_with(kBearer) || Trim(head.authorization).size() <= kBearer.size())
    return Refusal(401, "You are not logged in.");
  return std::nullopt;
}

// Nothing of the server's own credentials may be in it.
kube::Connection LoginGate::ConnectionWith(const std::string& token) const {
  return {
      .server = options_.connection.server, .ca_pem = options_.connection.ca_pem, .token = token};
}

StatusOr<std::vector<std::string>> LoginGate::ProjectsOpenTo(kube::Client& viewer) {
  constexpr size_t kAtOnce = 8;
  ASSIGN_OR_RETURN(const auto projects, ListAll(own_client_, kube::CollectionPath("Project")));
  std::vector<std::string> names(projects.size());
  std::atomic<size_t> next = 0;
  const auto ask = [&] {
    for (size_t i = 0; (i = next++) < projects.size();) {
      if (MayList(viewer, "pods", NameOf(projects[i]))) names[i] = NameOf(projects[i]);
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(kAtOnce, projects.size())) threads.emplace_back(ask);
  threads.clear();
  std::erase(names, "");
  return names;
}

StatusOr<json::object> LoginGate::Describe(const http::Head& head) {
  kube::Client viewer(ConnectionWith(TokenOf(head)));
  ASSIGN_OR_RETURN(const Identity identity, WhoIs(viewer));
  const bool sees_all_pods = MayList(viewer, "pods");
  std::vector<std::string> contexts;
  // The role `view` shows all pods, but nodes and quotas only through each project's report.
  if (!sees_all_pods || !MayList(viewer, "nodes") ||
      !MayList(viewer, "projects", "", "amvgpu.io")) {
    ASSIGN_OR_RETURN(contexts, ProjectsOpenTo(viewer));
  }
  if (sees_all_pods) contexts.insert(contexts.begin(), kWholeCluster);
  const json::object login = {{"issuer", options_.login.issuer},
                              {"clientId", options_.login.client_id},
                              {"scopes", Join(options_.login.scopes, ", ")},
                              {"server", options_.public_server}};
  return json::object{{"contexts", ToJsonArray(contexts)},
                      {"current", contexts.empty() ? "" : contexts.front()},
                      {"inCluster", true},
                      {"user", identity.user},
                      {"login", login}};
}

std::string LoginGate::Token::Get() {
  const MutexLock lock(mutex);
  return text;
}

void LoginGate::Token::Set(std::string renewed) {
  const MutexLock lock(mutex);
  text = std::move(renewed);
}

std::shared_ptr<Context> LoginGate::FindContext(const std::string& token,
                                                const std::string& context) {
  const MutexLock lock(mutex_);
  const auto* const found = FindIf(contexts_, [&](const auto& it) {
    return it.first.second == context && it.second.token->Get() == token;
  });
  return found == nullptr ? nullptr : found->second.context;
}

Connector LoginGate::ConnectorOf(std::shared_ptr<Token> token, const std::string& context) const {
  Viewer viewer{ConnectionWith(""), context == kWholeCluster ? "default" : context};
  viewer.connection.current_token = [token = std::move(token)] { return token->Get(); };
  viewer.public_address = [this]() -> StatusOr<json::value> {
    return json::value(json::object{
        {"server", options_.public_server},
        {"certificate-authority-data", absl::Base64Escape(options_.connection.ca_pem)}});
  };
  return [viewer]() -> StatusOr<Viewer> { return viewer; };
}

StatusOr<std::shared_ptr<Context>> LoginGate::Open(const http::Head& head,
                                                   const std::string& context) {
  const std::string token = TokenOf(head);
  if (std::shared_ptr<Context> known = FindContext(token, context)) return known;
  kube::Client client(ConnectionWith(token));
  ASSIGN_OR_RETURN(const Identity identity, WhoIs(client));
  if (context.empty() || !MayList(client, "pods", context == kWholeCluster ? "" : context))
    return Error(StatusCode::kPermissionDenied, "you may not view {}", Quote(context));
  const std::pair key(identity.whole, context);
  MutexLock lock(mutex_);
  if (!contexts_.contains(key)) {
    lock.unlock();
    CloseContexts(identity.user);
    lock.lock();
  }
  Entry& entry =
      contexts_.try_emplace(key, Entry{identity.user, std::make_shared<Token>()}).first->second;
  entry.token->Set(token);
  if (entry.context == nullptr)
    entry.context = std::make_shared<Context>(ConnectorOf(entry.token, context));
  entry.context->NoteNewToken();
  return entry.context;
}

void LoginGate::CloseContexts(const std::string& for_user) {
  std::vector<std::shared_ptr<Context>> closed;  // they end after the lock is given up
  const MutexLock lock(mutex_);
  std::multimap<Deadline, decltype(contexts_)::iterator> oldest_first;
  size_t of_user = 0;
  for (auto it = contexts_.begin(); it != contexts_.end(); ++it) {
    oldest_first.emplace(it->second.context->asked_at(), it);
    of_user += it->second.user == for_user ? 1 : 0;
  }
  const auto close_where = [&](const auto& test) {
    std::erase_if(oldest_first, [&](const auto& it) {
      Entry& entry = it.second->second;
      if (!test(it.first, entry)) return false;
      of_user -= entry.user == for_user ? 1 : 0;
      closed.push_back(std::move(entry.context));
      mutex_.AssertHeld();
      contexts_.erase(it.second);
      return true;
    });
  };
  close_where([&](Deadline asked_at, const Entry& entry) {
    return Clock::now() > asked_at + kUnusedContextLasts ||
           (entry.user == for_user && of_user >= kMaxContextsOfUser);
  });
  size_t open = oldest_first.size();
  if (!for_user.empty())
    close_where([&](Deadline, const Entry&) { return open-- >= kMaxContexts; });
}

}  // namespace amvgpu::console
