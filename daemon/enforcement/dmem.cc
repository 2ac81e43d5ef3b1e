#include "daemon/enforcement/dmem.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// Lines such as "drm/0000:03:00.0/vram 17095983104". Those that say "max" are left out.
DmemSizes ParseSizes(std::string_view text) {
  DmemSizes sizes;
  for (const std::string& line : SplitList(text, '\n')) {
    const std::vector<std::string> words = SplitList(line, ' ');
    const std::vector<std::string_view> region = Split(words.front(), '/');
    const auto bytes = ParseNumber<std::int64_t>(words.back());
    if (bytes && region.size() == 3 && region[0] == "drm" && region[2] == "vram")
      sizes.emplace(region[1], Bytes{*bytes});
  }
  return sizes;
}

// All go through the open folder, so a path that is reused never gets another pod's cap.
StatusOr<DmemSizes> ReadCaps(const Descriptor& cgroup) {
  const Descriptor file(openat(cgroup.get(), "dmem.max", O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError("read", "dmem.max");
  ASSIGN_OR_RETURN(const std::string text, ReadAll(file, "dmem.max", kDefaultFileLimit));
  return ParseSizes(text);
}

// Without O_NONBLOCK, Linux 7.3 would block while it evicts down to a lower cap.
Status Write(const Descriptor& cgroup, const char* name, const std::string& line) {
  const Descriptor file(openat(cgroup.get(), name, O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  if (file && write(file.get(), line.data(), line.size()) == std::ssize(line)) return OkStatus();
  return SystemError("write " + Quote(line) + " to", name);
}

StatusOr<Descriptor> OpenFolder(const std::string& path) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return SystemError("open", path);
  return folder;
}

// A cgroup has the files only when every ancestor passes the controller on. systemd does not.
Status EnableController(const std::string& cgroup_root, const std::string& cgroup) {
  for (size_t end = cgroup_root.size(); end != std::string::npos; end = cgroup.find('/', end + 1)) {
    const std::string ancestor = cgroup.substr(0, end);
    ASSIGN_OR_RETURN(const Descriptor folder, OpenFolder(ancestor));
    RETURN_IF_ERROR(WithContext(Write(folder, "cgroup.subtree_control", "+dmem"), ancestor));
  }
  return OkStatus();
}

}  // namespace

StatusOr<DmemSizes> ReadDmemCapacity(const std::string& cgroup_root) {
  if (!Exists(cgroup_root + "/cgroup.controllers"))
    return Unavailable("the node does not use cgroup v2");
  const std::optional<std::string> text = ReadValue(cgroup_root + "/dmem.capacity");
  if (!text)
    return Unavailable(
        "the kernel has no dmem controller; it needs Linux 6.15 with CONFIG_CGROUP_DMEM");
  DmemSizes capacity = ParseSizes(*text);
  if (capacity.empty()) return Unavailable("the driver has registered no card in dmem.capacity");
  return capacity;
}

DmemPlan PlanDmemCaps(const Grant& grant, const Inventory& inventory, const DmemSizes& capacity,
                      MiB headroom) {
  DmemPlan plan;
  Allocations by_card;
  for (const ContainerGrant& container : grant.containers) {
    std::vector<DeviceShare> shares;
    for (const DeviceGrant& card : container.cards) {
      const OfferedDevice* const device = FindById(inventory, card.id);
      const Bytes* const region = device == nullptr ? nullptr : Find(capacity, device->gpu.address);
      // An APU that offers more than its carve-out serves system memory, which has no region.
      const bool covered =
          region != nullptr && !(device->gpu.is_apu && device->gpu.memory > *region);
      if (!container.whole) plan.covers_all = plan.covers_all && covered;
      if (!covered) continue;
      // Without the hook, programs see the reserved memory too.
      const MiB reserved = container.whole ? device->info.reserved_memory : MiB{};
      shares.push_back({.id = device->gpu.address, .memory = card.most_held() + reserved});
      if (!container.whole || device->gpu.is_partition())
        plan.caps.emplace(device->gpu.address, Bytes{});
    }
    by_card.push_back({container.role, std::move(shares)});
  }
  const UsageByDevice peak = PeakUsage(by_card, {}, /*init_done=*/false);
  for (auto& [address, cap] : plan.caps) cap = ToBytes(peak.at(address).memory + headroom);
  return plan;
}

ContainerGrant WithWidestBurst(ContainerGrant container) {
  for (DeviceGrant& card : container.cards) {
    if (card.may_burst || card.burst > MiB{})
      card.burst = std::max(card.burst, card.ceiling - card.memory);
  }
  return container;
}

std::string DmemMaxLine(const std::string& address, Bytes cap) {
  return fmt::format("drm/{}/vram {}", address, cap.count);
}

Status ApplyDmemCaps(const std::string& cgroup_root, const std::string& cgroup,
                     const DmemSizes& caps) {
  ASSIGN_OR_RETURN(const Descriptor folder, OpenFolder(cgroup));
  if (faccessat(folder.get(), "dmem.max", F_OK, 0) != 0)
    RETURN_IF_ERROR(EnableController(cgroup_root, cgroup));
  ASSIGN_OR_RETURN(DmemSizes current, ReadCaps(folder));
  for (const auto& [address, cap] : caps) {
    if (current[address] == cap) continue;
    // One region for each write: Linux 7.3 takes no more.
    RETURN_IF_ERROR(Write(folder, "dmem.max", DmemMaxLine(address, cap)));
    ASSIGN_OR_RETURN(current, ReadCaps(folder));
    if (current[address] != cap) {
      return Unavailable(
          "the kernel did not take the cap of {} MiB on GPU {}, as happens when the pod holds more "
          "already",
          ToWholeMiB(cap).count, address);
    }
  }
  return OkStatus();
}

bool HasDmemCaps(const std::string& cgroup, const DmemSizes& caps) {
  return std::ranges::includes(ParseSizes(ReadValue(cgroup + "/dmem.max").value_or("")), caps);
}

Status CheckDmemCharges(const std::string& cgroup, const DmemSizes& held) {
  constexpr MiB kTolerance{64};  // the two figures are not read at the same moment
  for (const auto& [address, charged] :
       ParseSizes(ReadValue(cgroup + "/dmem.current").value_or(""))) {
    const Bytes* const size = Find(held, address);
    if (size != nullptr && *size > charged + ToBytes(kTolerance)) {
      return Unavailable(
          "the cap on GPU {} does not count {} MiB that the pod took while its dmem controller was "
          "off; restart the pod",
          address, ToWholeMiB(*size - charged).count);
    }
  }
  return OkStatus();
}

}  // namespace amvgpu
