// Projects that divide a parent Project's quota.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/project.h"

namespace amvgpu {

using Projects = std::map<std::string, Project>;

struct Families {
  // Each Project with only what is ensured to its own namespace: its children's parts are taken
  // off. One whose parent is missing, or that is its own ancestor, has no parent here.
  Projects own;
  std::map<std::string, std::vector<std::string>> children;  // of those that have any
  std::map<std::string, std::string> errors;                 // by Project, each with its fix
};

Families DivideAmongChildren(const Projects& projects);

}  // namespace amvgpu
