// Projects that divide a parent Project's quota.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/project.h"

namespace amvgpu {

using Projects = std::map<std::string, Project>;

// The most levels that a family may have, its top included.
inline constexpr size_t kMaxFamilyDepth = 32;

struct Families {
  // Each Project with only what is ensured to its own namespace: its children's parts are taken
  // off. One whose parent is missing, that is its own ancestor or that lies too deep has no
  // parent here.
  Projects own;
  std::map<std::string, std::vector<std::string>> children;  // of those that have any
  std::map<std::string, std::string> errors;                 // by Project, each with its fix
};

Families DivideAmongChildren(const Projects& projects);

// The Projects at any level below that one.
std::set<std::string> DescendantsOf(const std::string& name, const Projects& projects);

}  // namespace amvgpu
