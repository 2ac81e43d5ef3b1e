#include "kube/connection.h"

#include <absl/strings/escaping.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu::kube {
namespace {

StatusOr<Connection> FromServiceAccount() {
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const char* const host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* const port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr || !Exists(folder + "/token")) {
    return Error(
        StatusCode::kNotFound,
        "no way to reach the API server: run in a pod with a service account, or set --kubeconfig");
  }
  const bool is_ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  Connection connection{.server = is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                                          : fmt::format("https://{}:{}", host, port),
                        .token_file = folder + "/token"};
  ASSIGN_OR_RETURN(connection.ca_pem, ReadFile(folder + "/ca.crt"));
  return connection;
}

std::string Field(const YAML::Node& entry, const std::string& key) {
  return entry[key].as<std::string>("");
}

StatusOr<YAML::Node> Named(const YAML::Node& config, const std::string& kind,
                           const std::string& name) {
  for (const YAML::Node& entry : config[kind + "s"]) {
    if (Field(entry, "name") == name && entry[kind]) return entry[kind];
  }
  return Invalid("it has no {} named {}", kind, Quote(name));
}

std::string Beside(const std::string& kubeconfig, const std::string& path) {
  return path.empty() || path.starts_with('/') ? path : FolderOf(kubeconfig) + "/" + path;
}

// A kubeconfig gives each of these inline, as KEY-data, or in a file, as KEY.
StatusOr<std::string> ReadPem(const std::string& kubeconfig, const YAML::Node& entry,
                              const std::string& key) {
  std::string pem;
  if (!absl::Base64Unescape(Field(entry, key + "-data"), &pem))
    return Invalid("{}-data is not base64", key);
  if (!pem.empty() || Field(entry, key).empty()) return pem;
  return ReadFile(Beside(kubeconfig, Field(entry, key)));
}

StatusOr<Connection> FromKubeconfig(const std::string& path) try {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const YAML::Node config = YAML::Load(text);
  ASSIGN_OR_RETURN(const YAML::Node context,
                   Named(config, "context", Field(config, "current-context")));
  ASSIGN_OR_RETURN(const YAML::Node cluster, Named(config, "cluster", Field(context, "cluster")));
  ASSIGN_OR_RETURN(const YAML::Node user, Named(config, "user", Field(context, "user")));
  if (user["exec"] || user["auth-provider"])
    return Invalid("login plugins are not supported; use a token or a client certificate");
  Connection connection{.server = Field(cluster, "server"),
                        .token = Field(user, "token"),
                        .token_file = Beside(path, Field(user, "tokenFile"))};
  while (connection.server.ends_with('/')) connection.server.pop_back();
  if (connection.server.empty()) return Invalid("its cluster has no server");
  ASSIGN_OR_RETURN(connection.ca_pem, ReadPem(path, cluster, "certificate-authority"));
  ASSIGN_OR_RETURN(connection.certificate_pem, ReadPem(path, user, "client-certificate"));
  ASSIGN_OR_RETURN(connection.key_pem, ReadPem(path, user, "client-key"));
  return connection;
} catch (const YAML::Exception& error) {
  return Invalid("{}", error.what());
}

}  // namespace

StatusOr<Connection> LoadConnection(const std::string& kubeconfig) {
  if (kubeconfig.empty()) return FromServiceAccount();
  StatusOr<Connection> connection = FromKubeconfig(kubeconfig);
  if (!connection.ok())
    return Invalid("kubeconfig {}: {}", kubeconfig, Message(connection.status()));
  return connection;
}

}  // namespace amvgpu::kube
