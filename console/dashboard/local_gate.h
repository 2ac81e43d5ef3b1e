#pragma once

#include "console/dashboard/gate.h"

namespace amvgpu::console {

// On the user's own machine: whoever has the token acts with the rights of their kubeconfig.
class LocalGate final : public Gate {
 public:
  struct Cluster {
    std::string server;
    Connector connect;
  };
  using Clusters = std::map<std::string, Cluster>;  // by context

  // `current` is the context to show first. The others are followed only while they are in use.
  LocalGate(Clusters clusters, std::string current, std::string token);

  static StatusOr<std::string> NewToken();

  std::optional<http::Response> Guard(const http::Head& head) const override;
  StatusOr<json::object> Describe(const http::Head& head) override;
  StatusOr<std::shared_ptr<Context>> Open(const http::Head& head,
                                          const std::string& context) override;

 private:
  void CloseUnusedContexts();

  const Clusters clusters_;
  const std::string current_;
  const std::string token_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Context>> contexts_ ABSL_GUARDED_BY(mutex_);
  Worker closer_;
};

}  // namespace amvgpu::console
