// One cluster, as one user sees it.
#pragma once

#include <list>

#include "base/mutex.h"
#include "console/views/cluster_view.h"
#include "kube/client.h"
#include "kube/reflector.h"

namespace amvgpu::console {

// Who looks at the cluster. Every read and change is made with the rights of this connection.
struct Viewer {
  kube::Connection connection;
  std::string ns;                   // the default for what is namespaced
  std::shared_ptr<void> transport;  // keeps alive what the connection goes through
};

// Connects when it is called.
using Connector = std::function<StatusOr<Viewer>()>;

// Thread-safe once it is loaded.
class Session {
 public:
  enum class Keep { kOnce, kCurrent };

  explicit Session(Viewer viewer) : viewer_(std::move(viewer)), client_(viewer_.connection) {}

  kube::Client& client() { return client_; }
  const std::string& ns() const { return viewer_.ns; }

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
    const MutexLock lock(mutex_);
    cluster_view_.now = CalendarNow();
    return view(std::as_const(cluster_view_));
  }

 private:
  // Returns whether the user may list the collection.
  template <typename Key, typename Value>
  StatusOr<bool> Follow(const kube::Source& source, Keep keep,
                        std::map<Key, Value> ClusterView::* objects,
                        std::pair<Key, Value> (*read)(const json::value&));

  const Viewer viewer_;
  kube::Client client_;
  Mutex mutex_;
  ClusterView cluster_view_ ABSL_GUARDED_BY(mutex_);
  std::list<kube::Reflector> reflectors_;
};

// An error's message, less the preamble of the API server's refusals.
std::string Plainly(const Status& status);

StatusOr<std::vector<json::value>> ListAll(kube::Client& client, const std::string& path);

}  // namespace amvgpu::console
