// One cluster, as one user sees it.
#pragma once

#include <list>

#include "base/mutex.h"
#include "console/live/owner_lookup.h"
#include "console/views/cluster_view.h"
#include "kube/client.h"
#include "kube/reflector.h"

namespace amvgpu::console {

// Who looks at the cluster. Every read and change is made with the rights of this connection.
struct Viewer {
  kube::Connection connection;
  std::string ns;                   // the default for what is namespaced
  std::shared_ptr<void> transport;  // keeps alive what the connection goes through
  // How others reach the cluster, as the `cluster` of a kubeconfig.
  std::function<StatusOr<json::value>()> public_address;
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
  const Viewer& viewer() const { return viewer_; }

  // ns(), unless the webhook skips that. Call after Load.
  std::string NamespaceForPods();

  // Reads all that the user may. Where other namespaces' pods are hidden, it reads those of ns().
  Status Load(Keep keep);
  // Asks the plugins of these nodes, or with none of all, what is in use.
  void MeasureUse(const std::vector<std::string>& nodes = {}, const std::stop_token& stop = {});
  // For a member: reads the project of ns() and its report, which stand in for what is hidden.
  void RenewOwnProject();
  // Reads the objects that make pods. Call it once, after Load.
  Status LoadOwners(Keep keep);
  // Looks up the owners above those, and why some have no pods. An empty `ns` stands for all.
  void ResolveOwners(const std::string& ns);
  // Fails while the cluster does not answer, or the view is behind it. kAborted means that the
  // user's rights have changed, so that the view must be loaded anew.
  Status CheckCurrent();

  template <typename View>
  auto Look(const View& view) {
    const MutexLock lock(mutex_);
    cluster_view_.now = CalendarNow();
    return view(std::as_const(cluster_view_));
  }

  // For a view that takes long. It gets a copy of the cluster if watches would have to wait for it.
  template <typename View>
  auto LookAtLength(const View& view) {
    return reflectors_.empty() ? Look(view) : view(Look([](const ClusterView& it) { return it; }));
  }

 private:
  // Returns whether the user may list the collection.
  template <typename Key, typename Value>
  StatusOr<bool> Follow(const kube::Source& source, Keep keep,
                        std::map<Key, Value> ClusterView::* objects,
                        const std::function<std::pair<Key, Value>(const json::value&)>& read);
  Status AwaitFirstLists() const;

  const Viewer viewer_;
  kube::Client client_;
  Mutex mutex_;
  ClusterView cluster_view_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, bool> may_list_;  // by path
  OwnerLookup owner_lookup_{client_};
  std::list<kube::Reflector> reflectors_;
};

// An error's message, less the preamble of the API server's refusals.
std::string Plainly(const Status& status);

// Whether the API server has refused the login itself, as when a token has expired.
bool IsLoginRefused(const Status& status);

// The oldest first; none if they are hidden.
std::vector<EventView> ListEvents(kube::Client& client, const std::string& ns,
                                  const std::string& selector);

StatusOr<std::vector<json::value>> ListAll(kube::Client& client, const std::string& path);

}  // namespace amvgpu::console
