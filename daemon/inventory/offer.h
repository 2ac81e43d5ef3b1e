// What the node offers of the GPUs that it has.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/inventory/options.h"
#include "health/liveness.h"
#include "model/device.h"

namespace amvgpu {

struct OfferedDevice {
  Gpu gpu;
  Device info;                        // as schedulers see it
  std::string fault;                  // empty if it is healthy
  std::vector<std::string> slot_ids;  // what kubelet counts
  std::string resource;
  bool takes_pods = false;  // as kubelet sees it
  bool registered = true;   // HAMi must not see a partition that the default scheduler hands out
  // The part of `info.memory` that the driver may keep for itself. No slice may burst into it.
  MiB unreliable_memory;

  bool operator==(const OfferedDevice&) const = default;
};

using Inventory = std::vector<OfferedDevice>;

// The slot ids are those of the plugin that each mode replaces, so that kubelet's checkpoint
// stays valid: "<address>#<n>" as HAMi's, and in exclusive mode the bare address, as ROCm's.
Inventory MakeOffer(const std::vector<Verdict>& verdicts, const OfferOptions& options,
                    const AwaitedModes& awaited = {});

bool IsExcluded(const Gpu& gpu, const OfferOptions& options);
// A warning for each entry that matches no GPU.
std::vector<std::string> ExplainIdleExclusions(const std::vector<Gpu>& gpus,
                                               const OfferOptions& options);

// Whether they were offered by a slicing mode, where a slot says nothing of the card.
bool AreSliceSlots(const std::vector<std::string>& slot_ids);

std::vector<Gpu> GpusOf(const Inventory& inventory);
std::vector<Device> DevicesIn(const Inventory& inventory);
std::vector<Device> RegisteredDevices(const Inventory& inventory);

// Null if there is none. FindBySlot also knows the slot ids of other modes and plugins.
const OfferedDevice* FindById(const Inventory& inventory, const std::string& id);
const OfferedDevice* FindByAddress(const Inventory& inventory,
                                   const std::string& address);  // the first
const OfferedDevice* FindBySlot(const Inventory& inventory, const std::string& slot_id);

}  // namespace amvgpu
