#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/mutex.h"
#include "base/worker.h"
#include "kube/client.h"

namespace amvgpu::kube {

// Logs warnings and sends them as Kubernetes events, in the background. An event that repeats
// within ten minutes is dropped, and so is the oldest when 1,000 wait. Thread-safe.
class Events {
 public:
  struct Subject {
    std::string api_version;
    std::string kind;
    PodName name;
    std::string uid;

    auto operator<=>(const Subject&) const = default;
  };

  enum class Tone { kWarning, kNormal };

  // With no client, it only logs.
  Events(Client* client, std::string component, std::string node);

  void Warn(Subject subject, const std::string& reason, const std::string& message);
  void WarnPod(const PodName& pod, const std::string& uid, const std::string& reason,
               const std::string& message);
  void WarnNode(const std::string& reason, const std::string& message);

  // For a change of state, which is news even if it has happened before.
  void Tell(Subject subject, Tone tone, const std::string& reason, const std::string& message);
  void TellNode(Tone tone, const std::string& reason, const std::string& message);

 private:
  struct Event {
    Subject subject;
    std::string reason;
    std::string message;
    Tone tone = Tone::kWarning;
    auto operator<=>(const Event&) const = default;
  };

  Subject ThisNode() const;
  Status Send(const Event& event);
  Duration SendNext();

  Client* const client_;
  const std::string component_;
  const std::string node_;
  Mutex mutex_;
  std::deque<Event> queue_ ABSL_GUARDED_BY(mutex_);
  std::map<Event, Deadline> recent_ ABSL_GUARDED_BY(mutex_);
  Deadline next_sweep_ ABSL_GUARDED_BY(mutex_);
  Worker worker_;
};

}  // namespace amvgpu::kube
