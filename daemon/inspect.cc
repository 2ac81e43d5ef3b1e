#include "daemon/inspect.h"

#include <algorithm>

#include "api/registration.h"
#include "base/collections.h"
#include "base/files.h"
#include "base/log.h"
#include "daemon/inventory/driver_reserve.h"
#include "daemon/inventory/offer.h"
#include "hardware/drm.h"

namespace amvgpu {
namespace {

using Row = std::vector<std::string>;

Row Describe(const OfferedDevice& device) {
  const Device& card = device.info;
  std::string kind =
      card.mode.empty() ? "whole" : fmt::format("{} {}", card.mode, device.gpu.partition);
  if (card.is_apu) kind += ", APU";
  if (card.is_virtual_function) kind += ", VF";
  return {card.address,
          card.type,
          kind,
          std::to_string(card.memory.count),
          std::to_string(card.cus.count),
          std::to_string(card.cu_unit),
          std::to_string(card.slots),
          std::to_string(card.numa_node),
          card.id,
          card.healthy ? "healthy" : device.fault};
}

void PrintTable(const Inventory& inventory) {
  std::vector<Row> rows = {
      {"ADDRESS", "TYPE", "KIND", "MIB", "CUS", "UNIT", "SLOTS", "NUMA", "ID", "STATE"}};
  for (const OfferedDevice& device : inventory) rows.push_back(Describe(device));
  std::vector<size_t> widths(rows.front().size() - 1);
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) fmt::print("{:{}}  ", row[i], widths[i]);
    fmt::print("{}\n", row.back());
  }
}

}  // namespace

Status Inspect(const PluginOptions& options, bool as_json) {
  ASSIGN_OR_RETURN(const Discovery found, Discoverer(options.hardware).Discover());
  for (const std::string& problem : found.problems) log::Warning("{}", problem);
  for (const std::string& warning : ExplainIdleExclusions(found.gpus, options.offer))
    log::Warning("{}", warning);
  for (const Gpu& gpu : found.gpus) {
    if (gpu.missing_partitions > 0 && FindBy(found.gpus, &Gpu::address, gpu.address) == &gpu)
      log::Warning("the driver does not list {} of the partitions of {}", gpu.missing_partitions,
                   gpu.address);
  }
  if (options.hardware.AreThisMachines() && !Exists(options.hardware.dev_root + "/" + kKfdNode))
    log::Warning("{}/{} does not exist, so no program can use these GPUs",
                 options.hardware.dev_root, kKfdNode);
  Liveness liveness;
  liveness.RecordScan(found.gpus);
  OfferOptions offer = options.offer;
  offer.node_memory = EstimateNodeMemory(ReadSystemMemory(options.hardware.sysfs_root), found.gpus);
  const Inventory inventory = MakeOffer(liveness.Verdicts(), offer);
  if (as_json) {
    fmt::print("{}\n", EncodeDevices(RegisteredDevices(inventory)));
  } else {
    PrintTable(inventory);
  }
  return OkStatus();
}

}  // namespace amvgpu
