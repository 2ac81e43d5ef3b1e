#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/background_destroyer.h"
#include "base/files.h"
#include "base/mutex.h"
#include "daemon/deviceplugin/kubelet_start.h"
#include "daemon/deviceplugin/supervisor_link.h"

namespace amvgpu {

// Keeps one resource listening and registered. A restarting kubelet deletes our socket, and about a
// second later fails pods for good; so inotify, not a timer, drives this.
class Registrar {
 public:
  // `supervisor` is null if there is none. With a `place`, readiness waits for HasFirstPodList.
  Registrar(std::string kubelet_dir, std::string resource, const InventoryMonitor& inventory,
            Allocator& allocator, SupervisorLink* supervisor, std::optional<PluginPlace> place);

  // Passes while kubelet runs and watches our devices. Thread-safe.
  Status Readiness() const;

 private:
  void Run(const std::stop_token& stop);
  Status Attend();
  Status Register();
  Status CheckFirstPodList();
  bool SiblingHasGone();
  void InheritSocket();
  Status ListenAgain();
  Status Listen();
  std::string SocketPath() const;
  // From the one that kubelet connects to, to the one that we listen on.
  std::vector<std::string> SocketPaths() const;
  void Wake() const;

  const std::string kubelet_dir_;
  const std::string resource_;
  const InventoryMonitor& inventory_;
  Allocator& allocator_;
  SupervisorLink* const supervisor_;
  const std::optional<PluginPlace> place_;
  const Descriptor wake_;

  std::string socket_name_;
  bool is_inherited_ = false;          // the supervisor has it open, and we do not serve it yet
  std::set<std::string> own_sockets_;  // with those that are closing
  bool had_sibling_ = false;
  bool kubelet_has_pods_ = false;
  std::unique_ptr<Endpoint> endpoint_;
  BackgroundDestroyer closing_;
  Deadline watch_due_;  // kubelet opens its stream just after Register returns
  Deadline register_again_at_ = Deadline::max();

  mutable Mutex mutex_;
  Status readiness_ ABSL_GUARDED_BY(mutex_) = Unavailable("starting");
  ChangeSignal::Subscription subscription_;
  std::jthread thread_;
};

}  // namespace amvgpu
