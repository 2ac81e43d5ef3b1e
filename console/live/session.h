// One kubeconfig context, and the picture of its cluster.
#pragma once

#include <list>
#include <mutex>

#include "cli/kubectl/kubectl.h"
#include "console/views/cluster_view.h"
#include "kube/client.h"
#include "kube/reflector.h"

namespace amvgpu::console {

// Thread-safe once it is loaded.
class Session {
 public:
  enum class Keep { kOnce, kCurrent };

  // An empty `ns` is the context's.
  static StatusOr<std::unique_ptr<Session>> Open(Access access, const std::string& ns);

  kube::Client& client() { return client_; }
  const Access& access() const { return access_; }
  const std::string& ns() const { return ns_; }

  // ns(), unless the webhook skips that. Call after Load.
  std::string NamespaceForPods();

  // Reads all that the user may. Where other namespaces' pods are hidden, it reads those of ns().
  Status Load(Keep keep);
  // Asks the plugins of these nodes, or with none of all, what is in use.
  void MeasureUse(const std::vector<std::string>& nodes = {}, const std::stop_token& stop = {});
  // For a user who may get the project of ns(), but can neither list nor watch projects.
  void RenewOwnProject();

  template <typename View>
  auto Look(const View& view) {
    const std::lock_guard lock(mutex_);
    cluster_view_.now = Now();
    return view(std::as_const(cluster_view_));
  }

 private:
  Session(Access access, std::string ns, std::unique_ptr<Proxy> proxy);
  static Time Now();

  // Returns whether the user may list the collection.
  template <typename Key, typename Value>
  StatusOr<bool> Follow(const kube::Source& source, Keep keep, std::map<Key, Value>& objects,
                        std::pair<Key, Value> (*read)(const json::value&));

  const Access access_;
  const std::string ns_;
  const std::unique_ptr<Proxy> proxy_;
  kube::Client client_;
  std::mutex mutex_;
  ClusterView cluster_view_;  // guarded by mutex_
  std::list<kube::Reflector> reflectors_;
};

// An error's message, less the preamble of the API server's refusals.
std::string Plainly(const Status& status);

StatusOr<std::vector<json::value>> ListAll(kube::Client& client, const std::string& path);

}  // namespace amvgpu::console
