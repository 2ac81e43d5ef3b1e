#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_objects.h"
#include "base/change_signal.h"
#include "model/gpu.h"
#include "partition/overrides.h"

namespace amvgpu {

// A pod that holds a device of a card.
struct CardUser {
  std::string address;
  std::string pod_uid;
  PodName pod;  // empty if only kubelet still knows it
  bool leaving = false;
};

// What partitioning needs of the plugin that it runs in. Implementations are thread-safe.
class PartitionHost {
 public:
  virtual ~PartitionHost() = default;

  // All that the driver lists, excluded GPUs too.
  virtual std::vector<Gpu> Gpus() const = 0;
  virtual bool IsExcluded(const Gpu& gpu) const = 0;
  // False while it offers no GPU, as beside another plugin.
  virtual bool IsServing() const = 0;
  // Returns once the offer shows the outcome.
  virtual void Override(const InventoryOverrides& overrides) = 0;
  // While the result exists, no container starts on the card.
  [[nodiscard]] virtual std::shared_ptr<void> Bar(const std::string& address) = 0;

  // One for each pod and card. With `ask_api_server`, no cache is trusted.
  virtual StatusOr<std::vector<CardUser>> Users(bool ask_api_server) const = 0;

  // Without the API server, the next two give nothing.
  virtual bool HasApiServer() const = 0;
  virtual std::optional<ClusterNode> Node() const = 0;
  virtual std::optional<PodName> NameOfPod(const std::string& uid) const = 0;
  virtual Status Evict(const CardUser& user) = 0;

  // To changes of the GPUs and of the Node.
  virtual std::vector<ChangeSignal::Subscription> Subscribe(
      const std::function<void()>& listener) const = 0;
};

}  // namespace amvgpu
