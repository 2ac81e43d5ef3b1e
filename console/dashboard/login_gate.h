#pragma once

#include "console/actions/members.h"
#include "console/dashboard/gate.h"

namespace amvgpu::console {

// In the cluster, behind a proxy that logs people in and passes on their ID tokens. Everything is
// read and changed with the viewer's token, and viewers share nothing that was read. A context is
// the whole cluster, for whoever may list all pods, or one Project.
class LoginGate final : public Gate {
 public:
  struct Options {
    // The server's own. It only lists the names of Projects, to find a member's.
    kube::Connection connection;
    // For members' kubeconfigs.
    std::string public_server;
    OidcLogin login;
  };

  static constexpr const char* kWholeCluster = "(all projects)";
  static constexpr size_t kMaxContexts = 64;
  static constexpr size_t kMaxContextsOfUser = 4;

  explicit LoginGate(Options options);

  std::optional<http::Response> Guard(const http::Head& head) const override;
  StatusOr<json::object> Describe(const http::Head& head) override;
  StatusOr<std::shared_ptr<Context>> Open(const http::Head& head,
                                          const std::string& context) override;

 private:
  // The proxy renews a viewer's token every few minutes, and their context goes on with the new
  // one.
  struct Token {
    Mutex mutex;
    std::string text ABSL_GUARDED_BY(mutex);

    std::string Get();
    void Set(std::string renewed);
  };
  struct Entry {
    std::string user;
    std::shared_ptr<Token> token;
    std::shared_ptr<Context> context;
  };

  kube::Connection ConnectionWith(const std::string& token) const;
  StatusOr<std::vector<std::string>> ProjectsOpenTo(kube::Client& viewer);
  std::shared_ptr<Context> FindContext(const std::string& token, const std::string& context);
  Connector ConnectorOf(std::shared_ptr<Token> token, const std::string& context) const;
  // Makes room for one more of this user's, if a name is given.
  void CloseContexts(const std::string& for_user);

  const Options options_;
  kube::Client own_client_;
  Mutex mutex_;
  // By all that the API server says of who the viewer is, and the context's name.
  std::map<std::pair<std::string, std::string>, Entry> contexts_ ABSL_GUARDED_BY(mutex_);
  Worker closer_;
};

}  // namespace amvgpu::console
