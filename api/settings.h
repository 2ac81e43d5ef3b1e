// What an operator chooses. docs/reference.md explains each.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/gpu_requests.h"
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

  // The webhook does not see these namespaces.
  bool Exempts(const std::string& ns) const { return ns == "kube-system" || ns == own_namespace; }
};

// A setting as the coordinator and `plan` both take it on the command line.
struct SettingFlag {
  std::string name;
  std::string type;
  std::string shown;  // the default
  std::string help;
  std::function<Status(const std::string&)> set;
  bool* on = nullptr;  // in place of `set`, for a switch
};

// They write into `settings`.
std::vector<SettingFlag> FlagsOf(Settings& settings);

}  // namespace amvgpu
