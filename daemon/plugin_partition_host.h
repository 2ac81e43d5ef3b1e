#pragma once

#include "daemon/allocation/holder_lister.h"
#include "daemon/inventory/monitor.h"
#include "partition/host.h"

namespace amvgpu {

// Lets partition/ work on this plugin's inventory and pods.
class PluginPartitionHost final : public PartitionHost {
 public:
  // `client` and `watcher` are null without the API server.
  PluginPartitionHost(OfferOptions offer, InventoryMonitor& inventory, const HolderLister& holders,
                      kube::Client* client, const NodeWatcher* watcher)
      : offer_(std::move(offer)),
        inventory_(inventory),
        holders_(holders),
        client_(client),
        watcher_(watcher) {}

  std::vector<Gpu> Gpus() const override { return inventory_.found(); }
  bool IsExcluded(const Gpu& gpu) const override { return amvgpu::IsExcluded(gpu, offer_); }
  bool IsServing() const override { return inventory_.problem().message.empty(); }
  void Override(const InventoryOverrides& overrides) override { inventory_.Override(overrides); }
  std::shared_ptr<void> Bar(const std::string& address) override { return inventory_.Bar(address); }
  StatusOr<std::vector<CardUser>> Users(bool ask_api_server) const override;
  bool HasApiServer() const override { return watcher_ != nullptr; }
  std::optional<ClusterNode> Node() const override {
    return watcher_ == nullptr ? std::nullopt : watcher_->node();
  }
  std::optional<PodName> NameOfPod(const std::string& uid) const override {
    return watcher_ == nullptr ? std::nullopt : watcher_->NameOf(uid);
  }
  Status Evict(const CardUser& user) override;
  std::vector<ChangeSignal::Subscription> Subscribe(
      const std::function<void()>& listener) const override;

 private:
  const OfferOptions offer_;
  InventoryMonitor& inventory_;
  const HolderLister& holders_;
  kube::Client* const client_;
  const NodeWatcher* const watcher_;
};

}  // namespace amvgpu
