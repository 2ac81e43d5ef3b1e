#include "cli/kubectl/viewer.h"

namespace amvgpu::console {
namespace {

const json::value& FirstOf(const json::value& config, const std::string& kind) {
  static const json::value none;
  const json::array& entries = AsArray(At(config, {kind + "s"}));
  return entries.empty() ? none : At(entries[0], {kind});
}

StatusOr<json::value> ClusterEntryOf(const Access& access) {
  ASSIGN_OR_RETURN(const std::string text,
                   RunKubectl(access, {"config", "view", "--minify", "--flatten",
                                       "--output=jsonpath={.clusters[0].cluster}"}));
  return ParseJson(text);
}

}  // namespace

StatusOr<Viewer> ConnectThroughKubectl(const Access& access, const std::string& ns) {
  const StatusOr<json::value> config = ViewKubeconfig(access, /*only_current=*/true);
  if (!config.ok())
    return Message(config.status()).find("current-context must exist") == std::string::npos
               ? config.status()
               : Unavailable(
                     "no cluster is chosen; set KUBECONFIG, or give --kubeconfig or --context");
  // A login plugin may need the terminal. It then keeps its token for the proxy.
  if (!At(FirstOf(*config, "user"), {"exec"}).is_null())
    RETURN_IF_ERROR(RunKubectl(access, {"get", "--raw=/version"}, /*may_prompt=*/true).status());
  ASSIGN_OR_RETURN(const std::shared_ptr<Proxy> proxy, Proxy::Start(access));
  const std::string chosen =
      ns.empty() ? AsString(At(FirstOf(*config, "context"), {"namespace"})) : ns;
  return Viewer{{.server = "http://localhost", .unix_socket = proxy->socket_path()},
                chosen.empty() ? "default" : chosen,
                proxy,
                std::bind_front(ClusterEntryOf, access)};
}

}  // namespace amvgpu::console
