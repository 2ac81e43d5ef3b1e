#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/deviceplugin/allocator.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// The device plugin gRPC service on one socket. Destroying it lets running calls finish.
class Endpoint {
 public:
  // `on_change` is called when kubelet starts or stops watching.
  static StatusOr<std::unique_ptr<Endpoint>> Listen(const std::string& socket,
                                                    const std::string& resource,
                                                    const InventoryMonitor& inventory,
                                                    Allocator& allocator,
                                                    std::function<void()> on_change);
  virtual ~Endpoint() = default;

  // Whether kubelet has a ListAndWatch stream open.
  virtual bool IsWatched() const = 0;

  // Ends those streams, for good.
  virtual void EndStreams() = 0;
};

}  // namespace amvgpu
