#pragma once

#include <algorithm>
#include <chrono>
#include <string>

namespace amvgpu {

struct HealthOptions {
  int pulse_seconds = 10;  // between probes; 0 for none
  int ecc_threshold = 0;
  bool reset_events = true;
  std::string exporter_socket =
      "/var/lib/amd-metrics-exporter/amdgpu_device_metrics_exporter_grpc.socket";

  // Reading costs less than a probe, so it can be more frequent.
  std::chrono::seconds between_readings() const {
    return std::chrono::seconds(pulse_seconds == 0 ? 60 : std::min(pulse_seconds, 3));
  }
};

}  // namespace amvgpu
