// What the cluster has, and whether Projects ask for more.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/project.h"
#include "base/status.h"
#include "model/device.h"
#include "scheduler/quota/families.h"

namespace amvgpu {

struct Capacity {
  struct Kind {
    Device device;            // stands for all that are alike
    std::int64_t share = 0;   // of them all
    std::int64_t usable = 0;  // of the healthy ones on Ready nodes

    bool operator==(const Kind&) const = default;
  };

  std::vector<Kind> kinds;  // the largest first
  Resources resources;      // of Ready nodes

  bool operator==(const Capacity&) const = default;
};

// The flavor of cards whose model no Project names.
inline constexpr const char* kOtherModels = "other";

std::vector<std::string> NamedModels(const Projects& projects);

// The longest of `models` that the card's type contains, or kOtherModels.
std::string ModelOf(const std::string& type, const std::vector<std::string>& models);

// By project, for those that have a part in what all Projects together are ensured too much of.
std::map<std::string, std::string> Shortfalls(const Projects& projects, const Capacity& capacity);

// Whether `project` may be created or updated beside `others`, which may hold its old self.
Status CheckProject(const Project& project, Projects others, const Capacity& capacity);

}  // namespace amvgpu
