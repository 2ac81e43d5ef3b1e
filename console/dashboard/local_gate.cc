#include "console/dashboard/local_gate.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "base/collections.h"
#include "base/text.h"
#include "console/dashboard/assets.h"

namespace amvgpu::console {

LocalGate::LocalGate(Clusters clusters, std::string current, std::string token)
    : clusters_(std::move(clusters)), current_(std::move(current)), token_(std::move(token)) {
  // So that a large cluster is read by the time that the browser asks.
  contexts_[current_] = std::make_shared<Context>(clusters_.at(current_).connect);
  closer_.Start([this](const std::stop_token&) {
    CloseUnusedContexts();
    return std::chrono::seconds(10);
  });
}

void LocalGate::CloseUnusedContexts() {
  std::vector<std::shared_ptr<Context>> closed;  // they end after the lock is given up
  const MutexLock lock(mutex_);
  std::erase_if(contexts_, [&](const auto& it) {
    if (it.first == current_ || Clock::now() < it.second->asked_at() + kUnusedContextLasts)
      return false;
    closed.push_back(it.second);
    return true;
  });
}

StatusOr<std::string> LocalGate::NewToken() {
  std::string bytes(24, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) !=
      1)
    return Unavailable("cannot get random numbers");
  return absl::BytesToHexString(bytes);
}

std::optional<http::Response> LocalGate::Guard(const http::Head& head) const {
  // Another name could be a stranger's that resolves to loopback. Any port will do, for ssh -L.
  const std::string host = head.host.substr(0, head.host.rfind(':'));
  if (host != "127.0.0.1" && host != "localhost")
    return http::Response{403, "use the address that `kubectl amvgpu dashboard` has printed\n"};
  const std::string wanted = "Bearer " + token_;
  const bool has_token =
      head.authorization.size() == wanted.size() &&
      CRYPTO_memcmp(head.authorization.data(), wanted.data(), wanted.size()) == 0;
  if (has_token || FindBy(Assets(), &Asset::path, head.path) != nullptr) return std::nullopt;
  const json::object refusal = {{"error",
                                 "Open the whole address that `kubectl amvgpu dashboard` has "
                                 "printed. Each run has a new one."},
                                {"needsToken", true}};
  return http::Response{401, ToText(refusal), "application/json"};
}

StatusOr<json::object> LocalGate::Describe(const http::Head& /*head*/) {
  json::array names;
  json::object servers;
  for (const auto& [name, cluster] : clusters_) {
    names.emplace_back(name);
    servers[name] = cluster.server;
  }
  return json::object{{"contexts", std::move(names)},
                      {"servers", std::move(servers)},
                      {"current", current_},
                      {"inCluster", false}};
}

StatusOr<std::shared_ptr<Context>> LocalGate::Open(const http::Head& /*head*/,
                                                   const std::string& context) {
  const Cluster* const cluster = Find(clusters_, context);
  if (cluster == nullptr)
    return Error(StatusCode::kNotFound, "the kubeconfig has no context {}", Quote(context));
  const MutexLock lock(mutex_);
  std::shared_ptr<Context>& opened = contexts_[context];
  if (opened == nullptr) opened = std::make_shared<Context>(cluster->connect);
  return opened;
}

}  // namespace amvgpu::console
