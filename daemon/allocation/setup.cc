#include "daemon/allocation/setup.h"

#include <algorithm>

#include "api/preload.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "daemon/allocation/vram_totals.h"
#include "daemon/inventory/cdi.h"
#include "hardware/drm.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

static_assert(kHookInContainer == hook::kLibraryPath);

const DeviceGrant& GrantOn(const ContainerGrant& container, const OfferedDevice& device) {
  return *FindBy(container.cards, &DeviceGrant::id, device.info.id);
}

// "" if the container may use every CU.
std::string MaskOn(const ContainerGrant& container, const OfferedDevice& device) {
  const CuSet& cus = GrantOn(container, device).mask();
  return cus == CuRange(0, device.info.cus) ? "" : FormatCuList(cus);
}

// ROCm silently ends this list at an id that is zero or ambiguous, so then indices stand in.
void NameVisibleDevices(const Devices& devices, const Inventory& inventory, Setup& setup) {
  std::vector<std::string> indices;
  std::vector<std::string> ids;
  for (const OfferedDevice* device : devices) {
    const std::uint64_t id = device->gpu.unique_id;
    const auto has_id = [id](const OfferedDevice& other) { return other.gpu.unique_id == id; };
    if (id != 0 && std::count_if(inventory.begin(), inventory.end(), has_id) == 1)
      ids.push_back(fmt::format("GPU-{:016x}", id));
    indices.push_back(std::to_string(indices.size()));
  }
  setup.environment["ROCR_VISIBLE_DEVICES"] =
      Join(ids.size() == indices.size() ? ids : indices, ",");
  setup.environment["HIP_VISIBLE_DEVICES"] = Join(indices, ",");  // some Ray versions need it
}

// The hook goes by its limits file. These serve programs that it cannot reach, and HAMi's users.
void DescribeLimits(const ContainerGrant& container, const Devices& devices, Setup& setup) {
  std::vector<std::string> masks;
  for (size_t i = 0; i < devices.size(); ++i) {
    setup.environment[fmt::format("HIP_DEVICE_MEMORY_LIMIT_{}", i)] =
        fmt::format("{}m", GrantOn(container, *devices[i]).memory.count);
    if (const std::string mask = MaskOn(container, *devices[i]); !mask.empty())
      masks.push_back(fmt::format("{}:{}", i, mask));
  }
  if (masks.empty()) return;
  setup.environment[kMaskVariable] = setup.environment[hook::kInitialMaskVariable] =
      Join(masks, ";");
}

std::string FieldsOfVersion2(const Grant& grant, const DeviceGrant& card, const Gpu& gpu,
                             bool is_masked) {
  std::string fields = grant.save_areas_in_vram ? " save-areas=vram" : "";
  if (card.ceiling > MiB{}) fields += fmt::format(" total={}", ToBytes(card.ceiling).count);
  // The hook adds CUs to a mask only where it has left one of several XCCs empty.
  if (is_masked && gpu.xccs > 1 && gpu.cus_per_wgp() > 1)
    fields += fmt::format(" group={}", gpu.cus_per_wgp());
  return fields;
}

}  // namespace

Setup SetupForDevices(const Devices& devices, bool use_cdi) {
  Setup setup;
  if (!use_cdi) setup.device_nodes.push_back(fmt::format("/dev/{}", kKfdNode));
  for (const OfferedDevice* device : devices) {
    if (use_cdi) {
      setup.cdi_names.push_back(CdiName(*device));
    } else {
      for (const std::string& node : DrmNodes(device->gpu))
        setup.device_nodes.push_back("/dev/" + node);
    }
  }
  return setup;
}

StatusOr<Devices> DevicesOf(const ContainerGrant& container, const Inventory& inventory) {
  Devices devices;
  for (const DeviceGrant& card : container.cards) {
    devices.push_back(FindById(inventory, card.id));
    if (devices.back() == nullptr)
      return WithReason(Unavailable("this node no longer offers GPU {}", card.id),
                        reasons::kCardFault);
  }
  std::sort(devices.begin(), devices.end(), [](const OfferedDevice* a, const OfferedDevice* b) {
    return a->gpu.kfd_node < b->gpu.kfd_node;
  });
  return devices;
}

Setup SetupForGrant(const Grant& grant, const ContainerGrant& container, const Devices& devices,
                    const Inventory& inventory, const SetupOptions& options) {
  Setup setup = SetupForDevices(devices, options.use_cdi);
  if (grant.visible_devices_env.value_or(true)) NameVisibleDevices(devices, inventory, setup);
  // A size can turn out to be all of the device. The hook then limits nothing, but the loader would
  // complain of a preload that is missing.
  if (!container.whole || container.preloads_hook)
    setup.mounts.push_back({hook::kLibraryPath, options.state.Hook(grant.hook)});
  if (container.whole) return setup;

  DescribeLimits(container, devices, setup);
  if (options.hip_log_level > 0)
    setup.environment["LIBHIP_LOG_LEVEL"] = std::to_string(options.hip_log_level);
  // musl reads only the variable; only the file survives a cleaned environment.
  if (!container.preloads_hook) setup.environment[kPreloadVariable] = hook::kLibraryPath;
  setup.mounts.push_back({hook::kLimitsPath, options.state.Limits(grant.pod_uid, container.name)});
  setup.mounts.push_back({hook::kLedgerPath, options.state.Ledger(grant.pod_uid, container.name),
                          /*read_only=*/false});
  if (options.mount_preload_list)
    setup.mounts.push_back({"/etc/ld.so.preload", options.state.PreloadList()});
  for (Setup::Mount& mount :
       MountsOfTotals(VramTotalsOf(grant, container, inventory, options.state), options.sysfs_root))
    setup.mounts.push_back(std::move(mount));
  return setup;
}

std::string LimitsFile(const Grant& grant, const ContainerGrant& container,
                       const Devices& devices) {
  std::string lines;
  for (const OfferedDevice* device : devices) {
    const std::string mask = MaskOn(container, *device);
    const DeviceGrant& card = GrantOn(container, *device);
    const std::string more =
        grant.has_live_limits() ? FieldsOfVersion2(grant, card, device->gpu, !mask.empty()) : "";
    lines += fmt::format("gpu id={} render={} memory={}{}{}\n", device->gpu.kfd_id,
                         device->gpu.render_minor, ToBytes(card.limit()).count,
                         mask.empty() ? "" : fmt::format(" cus={} xccs={}", mask, device->gpu.xccs),
                         more);
  }
  if (!grant.has_live_limits()) return fmt::format("{}\n{}", hook::kLimitsVersionLine, lines);
  return fmt::format("{}\nlive length={} sum={}\n{}", hook::kLimitsVersion2Line, lines.size(),
                     hook::LiveSum(lines), lines);
}

std::vector<std::string> WithoutPartitionsCardNodes(std::vector<std::string> nodes,
                                                    const Devices& devices) {
  for (const OfferedDevice* device : devices) {
    const std::optional<std::string> card = CardNode(device->gpu);
    if (card && device->gpu.is_partition()) std::erase(nodes, "/dev/" + *card);
  }
  return nodes;
}

Status CheckHealthy(const Devices& devices) {
  for (const OfferedDevice* device : devices) {
    if (!device->fault.empty())
      return WithReason(Unavailable("GPU {} is unhealthy: {}", device->info.address, device->fault),
                        reasons::kCardFault);
  }
  return OkStatus();
}

Status CheckStoredSetup(const Setup& stored, const Devices& devices) {
  const Setup current = SetupForDevices(devices, !stored.cdi_names.empty());
  const auto same = [](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
  };
  RETURN_IF_ERROR(CheckHealthy(devices));
  if (same(WithoutPartitionsCardNodes(stored.device_nodes, devices), current.device_nodes) &&
      same(stored.cdi_names, current.cdi_names))
    return OkStatus();
  return Renumbered();
}

Status Renumbered() {
  return WithReason(Unavailable("the GPUs' device nodes have been renumbered since this pod was "
                                "admitted, so it would get "
                                "another card; delete the pod"),
                    reasons::kRenumbered);
}

}  // namespace amvgpu
