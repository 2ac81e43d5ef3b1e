#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/cluster_objects.h"
#include "base/mutex.h"
#include "kube/transport.h"

namespace amvgpu {

// What to make of the answers of one plugin pod. No I/O.
class PluginContact {
 public:
  enum class Answer { kReady, kNotReady, kNone };

  // By then the pod's status shows a crash, so longer silence is the network's.
  static constexpr auto kSilenceCountsFor = std::chrono::seconds(30);
  static constexpr auto kAskAgainAfter = std::chrono::minutes(5);

  bool IsWorthAsking(Deadline now) const { return now >= ask_again_at_; }
  // Returns whether pods may be bound. Silence forbids that only if the plugin has answered before,
  // because a firewall may keep us from ever reaching it.
  bool Note(Answer answer, Deadline now);

 private:
  bool has_answered_ = false;
  std::optional<Deadline> silent_since_;
  Deadline ask_again_at_;
};

// Asks a node's plugin itself whether it is ready. Its pod's status shows a crash only seconds
// later, and kubelet fails for good each pod that arrives meanwhile. Thread-safe.
class PluginProbe {
 public:
  explicit PluginProbe(std::string own_namespace)
      : own_namespace_(std::move(own_namespace)), transport_({.is_direct = true}) {}

  // `pod` has been read from `object`. Others than the plugin's are ignored.
  void UpdatePod(const ClusterPod& pod, const json::value& object);
  void RemovePod(const std::string& uid);

  // Passes if no plugin is known on the node.
  Status Check(const std::string& node);
  // Nothing if its plugin is unknown, or does not answer.
  std::optional<std::string> ReadMetrics(const std::string& node);

 private:
  struct Plugin {
    std::string uid;
    std::string url;  // without a path
    PluginContact contact;
    Deadline read_again_at;  // after it has not answered with its metrics
  };

  PluginContact::Answer Ask(const std::string& url);

  const std::string own_namespace_;
  kube::Transport transport_;
  Mutex mutex_;
  std::map<std::string, Plugin> plugins_ ABSL_GUARDED_BY(mutex_);     // by node
  std::map<std::string, std::string> nodes_ ABSL_GUARDED_BY(mutex_);  // by the plugin's UID
};

}  // namespace amvgpu
