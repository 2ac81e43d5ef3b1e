#include "daemon/plugin_partition_host.h"

#include <set>

namespace amvgpu {

StatusOr<std::vector<CardUser>> PluginPartitionHost::Users(bool ask_api_server) const {
  using Source = HolderLister::Source;
  ASSIGN_OR_RETURN(const ContainerShares shares,
                   holders_.Take(*inventory_.inventory(),
                                 ask_api_server ? Source::kApiServer : Source::kWatchCache));
  std::vector<CardUser> users;
  std::set<std::pair<std::string, std::string>> listed;
  for (const ContainerShare& share : shares) {
    if (listed.emplace(share.address, share.pod_uid).second)
      users.push_back({share.address, share.pod_uid, share.pod, share.leaving});
  }
  return users;
}

Status PluginPartitionHost::Evict(const CardUser& user) {
  return client_->CreateOnce(kube::PodPath(user.pod) + "/eviction",
                             kube::EvictionOf(user.pod, user.pod_uid), kube::Soon());
}

std::vector<ChangeSignal::Subscription> PluginPartitionHost::Subscribe(
    const std::function<void()>& listener) const {
  std::vector<ChangeSignal::Subscription> subscriptions = {
      inventory_.changed().Subscribe(listener)};
  if (watcher_ != nullptr) subscriptions.push_back(watcher_->node_changed().Subscribe(listener));
  return subscriptions;
}

}  // namespace amvgpu
