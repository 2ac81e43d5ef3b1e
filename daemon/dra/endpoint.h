#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "daemon/dra/claim_devices.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// The DRA driver's gRPC services on one socket, which kubelet finds by itself. Destroying it
// removes the socket, and lets running calls finish.
class DraEndpoint {
 public:
  struct Handlers {
    // One result for each claim. It should return soon after a stop is requested.
    std::function<std::vector<StatusOr<PreparedDevices>>(const std::vector<ClaimName>&,
                                                         const std::stop_token&)>
        prepare;
    // Called after each attempt of kubelet's to register the driver.
    std::function<void()> on_registration;
  };

  // `pool` is the node's name.
  static StatusOr<std::unique_ptr<DraEndpoint>> Listen(const std::string& socket,
                                                       const std::string& pool,
                                                       const InventoryMonitor& inventory,
                                                       Handlers handlers);
  virtual ~DraEndpoint() = default;

  virtual const std::string& socket() const = 0;

  // Passes once kubelet has accepted the driver; kUnknown until it has answered. Thread-safe.
  virtual Status Registration() const = 0;
};

}  // namespace amvgpu
