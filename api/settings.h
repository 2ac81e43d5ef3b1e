// What an operator chooses. docs/reference.md explains each.
#pragma once

#include <string>
#include <vector>

#include "api/requests.h"
#include "base/flag.h"
#include "model/units.h"

namespace amvgpu {

struct Settings {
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

  bool places_every_pod = false;  // in a plan, there is no default scheduler

  // The webhook does not see these namespaces.
  bool Exempts(const std::string& ns) const { return ns == "kube-system" || ns == own_namespace; }
};

// The flags that the coordinator and `plan` both take. They write into `settings`.
Flags PlacementFlags(Settings& settings);
// The coordinator's other ones.
Flags QuotaFlags(Settings& settings);

// The value of amvgpu.io/settings: each flag's value, by its name. Reading skips what it does not
// know, as from a later release.
std::string EncodeSettings(Settings settings);
StatusOr<Settings> DecodeSettings(std::string_view text);
// 0.2.0 publishes none, so they are read from its container's arguments.
Settings SettingsInArguments(const std::vector<std::string>& arguments);

}  // namespace amvgpu
