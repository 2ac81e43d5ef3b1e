// Where the API server is, and how we prove who we are.
#pragma once

#include <functional>
#include <string>

#include "base/status.h"

namespace amvgpu::kube {

struct Connection {
  std::string server;
  std::string ca_pem;  // empty: the system's authorities
  std::string certificate_pem;
  std::string key_pem;
  std::string token;
  std::string token_file;                      // read for each request, because kubelet rotates it
  std::function<std::string()> current_token;  // if set, it is called for each request
  std::string unix_socket;  // if set, connections go there, whatever `server` says
  bool is_direct = false;   // the environment's proxy does not apply
};

// From the kubeconfig's current context or, if the path is empty, from the pod's service account.
// kNotFound if there is neither.
StatusOr<Connection> LoadConnection(const std::string& kubeconfig);

}  // namespace amvgpu::kube
