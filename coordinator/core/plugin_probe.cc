#include "coordinator/core/plugin_probe.h"

#include "base/collections.h"
#include "base/log.h"

namespace amvgpu {
namespace {

// Empty if the pod has no address, or no port for probes.
std::string ProbesUrlOf(const json::value& pod) {
  const std::string address = AsString(At(pod, {"status", "podIP"}));
  for (const json::value& container : AsArray(At(pod, {"spec", "containers"}))) {
    for (const json::value& port : AsArray(At(container, {"ports"}))) {
      if (address.empty() || At(port, {"name"}) != "probes") continue;
      const bool is_ipv6 = address.find(':') != std::string::npos;
      return fmt::format("http://{}:{}", is_ipv6 ? "[" + address + "]" : address,
                         AsInteger(At(port, {"containerPort"})).value_or(0));
    }
  }
  return "";
}

}  // namespace

bool PluginContact::Note(Answer answer, Deadline now) {
  if (answer != Answer::kNone) {
    *this = {};
    has_answered_ = true;
    return answer == Answer::kReady;
  }
  // Nobody may have asked between two crashes.
  if (!silent_since_ || now > *silent_since_ + 2 * kSilenceCountsFor) silent_since_ = now;
  if (has_answered_ && now < *silent_since_ + kSilenceCountsFor) return false;
  has_answered_ = false;
  ask_again_at_ = now + kAskAgainAfter;
  return true;
}

void PluginProbe::UpdatePod(const ClusterPod& pod, const json::value& object) {
  if (!IsPluginPod(pod, own_namespace_)) return;
  const std::string url = ProbesUrlOf(object);
  if (pod.deleting || pod.finished() || url.empty()) return RemovePod(pod.uid);
  if (!pod.ready) return;
  const MutexLock lock(mutex_);
  Plugin& plugin = plugins_[pod.node];
  // Any news of a ready plugin is a reason to try one again that was out of reach.
  if (plugin.uid != pod.uid || !plugin.contact.IsWorthAsking(Clock::now())) plugin.contact = {};
  plugin.uid = pod.uid;
  plugin.url = url;
  nodes_[pod.uid] = pod.node;
}

void PluginProbe::RemovePod(const std::string& uid) {
  const MutexLock lock(mutex_);
  const auto node = nodes_.extract(uid);
  const Plugin* const plugin = node ? Find(plugins_, node.mapped()) : nullptr;
  if (plugin != nullptr && plugin->uid == uid) plugins_.erase(node.mapped());
}

PluginContact::Answer PluginProbe::Ask(const std::string& url) {
  using enum PluginContact::Answer;
  const StatusOr<kube::HttpAnswer> answer =
      transport_.Send({"GET", url + "/readyz", After(std::chrono::seconds(1))},
                      [](long, std::string_view) { return true; });
  if (!answer.ok()) return kNone;
  // Any other status is from something in between, such as a service mesh.
  return answer->status == 200 ? kReady : answer->status == 503 ? kNotReady : kNone;
}

std::optional<std::string> PluginProbe::ReadMetrics(const std::string& node) {
  constexpr size_t kLongestPage = 8 << 20;
  MutexLock lock(mutex_);
  Plugin* plugin = Find(plugins_, node);
  if (plugin == nullptr || Clock::now() < plugin->read_again_at) return std::nullopt;
  const std::string url = plugin->url;
  lock.unlock();
  std::string page;
  const StatusOr<kube::HttpAnswer> answer = transport_.Send(
      {"GET", url + "/metrics", After(std::chrono::seconds(2))},
      [&](long, std::string_view piece) { return page.append(piece).size() <= kLongestPage; });
  if (answer.ok() && answer->status == 200 && page.size() <= kLongestPage) return page;
  // Behind a firewall, each attempt would take its whole time limit.
  lock.lock();
  plugin = Find(plugins_, node);
  if (plugin != nullptr && !answer.ok() && !kube::CouldNotConnect(answer.status()))
    plugin->read_again_at = Clock::now() + PluginContact::kAskAgainAfter;
  return std::nullopt;
}

Status PluginProbe::Check(const std::string& node) {
  MutexLock lock(mutex_);
  Plugin* plugin = Find(plugins_, node);
  if (plugin == nullptr || !plugin->contact.IsWorthAsking(Clock::now())) return OkStatus();
  const std::string url = plugin->url;
  lock.unlock();
  const PluginContact::Answer answer = Ask(url);
  lock.lock();
  plugin = Find(plugins_, node);
  if (plugin == nullptr || plugin->url != url || !plugin->contact.Note(answer, Clock::now()))
    return Unavailable("{} cannot take the pod for a few seconds: its GPU plugin is not ready",
                       node);
  if (answer == PluginContact::Answer::kNone)
    log::Warning(
        "cannot reach {}, so pods may be bound to {} just after its plugin has crashed; let the "
        "coordinator connect to that port",
        url, node);
  return OkStatus();
}

}  // namespace amvgpu
