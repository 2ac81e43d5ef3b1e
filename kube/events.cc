#include "kube/events.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include "base/log.h"

namespace amvgpu::kube {
namespace {

constexpr size_t kMaxWaiting = 1000;
constexpr auto kRepeatAfter = std::chrono::minutes(10);

}  // namespace

Events::Events(Client* client, std::string component, std::string node)
    : client_(client), component_(std::move(component)), node_(std::move(node)) {
  if (client_ != nullptr) worker_.Start([this](const std::stop_token&) { return SendNext(); });
}

void Events::WarnPod(const PodName& pod, const std::string& uid, const std::string& reason,
                     const std::string& message) {
  Warn({"v1", "Pod", pod, uid}, reason, message);
}

// `kubectl describe node` finds events by the node's name in place of its UID, as kubelet's have.
Events::Subject Events::ThisNode() const { return {"v1", "Node", {"", node_}, node_}; }

void Events::WarnNode(const std::string& reason, const std::string& message) {
  Warn(ThisNode(), reason, message);
}

void Events::TellNode(Tone tone, const std::string& reason, const std::string& message) {
  Tell(ThisNode(), tone, reason, message);
}

void Events::Warn(Subject subject, const std::string& reason, const std::string& message) {
  MutexLock lock(mutex_);
  if (const Deadline now = Clock::now(); now > next_sweep_) {
    std::erase_if(recent_, [now](const auto& entry) { return entry.second < now; });
    next_sweep_ = After(std::chrono::seconds(10));
  }
  if (!recent_.emplace(Event{subject, reason, message}, After(kRepeatAfter)).second) return;
  lock.unlock();
  Tell(std::move(subject), Tone::kWarning, reason, message);
}

void Events::Tell(Subject subject, Tone tone, const std::string& reason,
                  const std::string& message) {
  log::Write(tone == Tone::kWarning ? log::Level::kWarning : log::Level::kInfo,
             fmt::format("{} {}: {}: {}", subject.kind,
                         subject.name.ns.empty() ? subject.name.name : subject.name.Text(), reason,
                         message));
  const MutexLock lock(mutex_);
  if (queue_.size() == kMaxWaiting) queue_.pop_front();
  queue_.push_back({std::move(subject), reason, message, tone});
  worker_.Wake();
}

Status Events::Send(const Event& event) {
  constexpr size_t kLongestPrefix = 200;
  const std::string now = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone());
  const std::string ns = event.subject.name.ns.empty() ? "default" : event.subject.name.ns;
  const json::object body = {
      {"metadata",
       {{"generateName", event.subject.name.name.substr(0, kLongestPrefix) + "-"},
        {"namespace", ns}}},
      {"involvedObject",
       {{"apiVersion", event.subject.api_version},
        {"kind", event.subject.kind},
        {"namespace", event.subject.name.ns},
        {"name", event.subject.name.name},
        {"uid", event.subject.uid}}},
      {"type", event.tone == Tone::kWarning ? "Warning" : "Normal"},
      {"reason", event.reason},
      {"message", event.message},
      {"source", {{"component", component_}, {"host", node_}}},
      {"count", 1},
      {"firstTimestamp", now},
      {"lastTimestamp", now}};
  return client_->Create(fmt::format("/api/v1/namespaces/{}/events", Escape(ns)), body, Soon());
}

Duration Events::SendNext() {
  MutexLock lock(mutex_);
  if (queue_.empty()) return std::chrono::hours(1);
  Event event = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  const Status status = Send(event);
  if (status.code() != StatusCode::kUnavailable) {
    if (!status.ok()) log::Warning("cannot record an event: {}", Message(status));
    return Duration(0);
  }
  lock.lock();
  if (queue_.size() < kMaxWaiting) queue_.push_front(std::move(event));
  return std::chrono::seconds(2);
}

}  // namespace amvgpu::kube
