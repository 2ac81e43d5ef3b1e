// What an operator chooses. docs/reference.md explains each.
#pragma once

#include <string>
#include <vector>

#include "api/requests.h"
#include "base/flag.h"
#include "model/owner_kinds.h"
#include "model/units.h"

namespace amvgpu {

// A kind of owner that is read for its labels and annotations, beside those of kOwnerKinds.
struct FurtherOwnerKind {
  std::string api_version;
  std::string kind;
  std::string resource;

  std::string Name() const { return OwnerKindName(kind, api_version); }
  std::string CollectionPath() const { return "/apis/" + api_version + "/" + resource; }
};

// How a slice reaches its container.
enum class Delivery : std::uint8_t { kDevicePlugin, kDra };

Flag DeliveryFlag(Delivery& target);

struct Settings {
  Delivery delivery = Delivery::kDevicePlugin;
  std::string scheduler_name = "amvgpu";
  // A GPU pod that names one of these gets ours, as one that names none does.
  std::vector<std::string> accepted_scheduler_names = {"hami-scheduler"};
  std::string own_namespace = "amvgpu-system";
  PlacementDefaults placement;

  // For omitted limits. A size of 0 means the whole card.
  int default_cards = 1;
  MiB default_memory;
  Percent default_cores;

  int hold_seconds = 30;

  bool serves_kueue = false;  // we keep the quotas of Kueue's objects, because no Kueue runs
  std::string zone_label = "amvgpu.io/zone";
  int group_timeout_seconds = 1800;
  int vacancy_seconds = 120;
  int longest_grace_seconds = 600;

  int reserve_after_seconds = 300;
  bool fair_sharing = false;
  int half_life_seconds = 0;  // of past use; 0 means that it does not count
  std::vector<FurtherOwnerKind> owner_kinds;

  bool autoscaler = false;
  MiB imagined_card_memory{196'608};  // for a pod that may use no node that exists

  // In a plan there is no default scheduler, and an object that is absent will never come.
  bool is_plan = false;

  // The profile of our kube-scheduler that also allocates other drivers' claims.
  std::string ClaimsSchedulerName() const { return scheduler_name + "-claims"; }
  bool IsOwnScheduler(const std::string& name) const {
    return name == scheduler_name || name == ClaimsSchedulerName();
  }

  // Under delivery through DRA, the first profile has no allocator. Otherwise both have it.
  bool AllocatesClaims(const std::string& scheduler) const {
    return delivery != Delivery::kDra || scheduler != scheduler_name;
  }

  // The webhook does not see these namespaces.
  bool Exempts(const std::string& ns) const { return ns == "kube-system" || ns == own_namespace; }
};

// The flags that the coordinator and `plan` both take. They write into `settings`.
Flags PlacementFlags(Settings& settings);
// The coordinator's other ones. `plan` takes those of SharingFlags too.
Flags SharingFlags(Settings& settings);
Flags QuotaFlags(Settings& settings);

// The value of amvgpu.io/settings: each flag's value, by its name. Reading skips what it does not
// know, as from a later release.
std::string EncodeSettings(Settings settings);
StatusOr<Settings> DecodeSettings(std::string_view text);
// 0.2.0 publishes none, so they are read from its container's arguments.
Settings SettingsInArguments(const std::vector<std::string>& arguments);

}  // namespace amvgpu
