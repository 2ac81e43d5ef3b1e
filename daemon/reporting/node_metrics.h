// The plugin's /metrics. Each scrape is written from the present state, so a pod's series go with
// it.
#pragma once

#include "daemon/allocation/holder_lister.h"
#include "daemon/enforcement/activity.h"
#include "hardware/gpu_processes.h"
#include "health/checker.h"
#include "http/metrics.h"

namespace amvgpu {

struct Scrape {
  std::string node;
  bool ready;
  const Inventory& inventory;
  std::vector<CardStatus> cards;
  Samples samples;
  StatusOr<ContainerShares> shares;
  std::optional<std::vector<GpuProcess>> processes;  // unless the driver keeps no counters
  Activities activities;
};

void WriteNodeMetrics(const Scrape& scrape, http::Metrics& metrics);

}  // namespace amvgpu
