// How a card's compute dies and memory are divided. All names are in lower case.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace amvgpu {

// An empty half says nothing of that half.
struct Profile {
  std::string compute;  // "spx", "dpx", "tpx", "qpx" or "cpx"
  std::string memory;   // "nps1", "nps2", "nps4" or "nps8"

  bool operator==(const Profile&) const = default;
  bool empty() const { return compute.empty() && memory.empty(); }
  std::string Text() const;
};

// From "cpx", "cpx_nps4" or "nps4", in any case.
StatusOr<Profile> ParseProfile(std::string_view text);

// How many partitions the mode gives; 0 for cpx, which gives one for each compute die.
int PartitionsIn(std::string_view compute);

// Under mixed naming, "amd.com/cpx_nps4" and the like.
std::string ResourceOf(const Profile& profile);
bool IsProfileResource(std::string_view resource);

// What the driver says of a card. Choices are empty where it takes no write.
struct PartitionModes {
  Profile current;
  std::vector<std::string> compute_choices;
  std::vector<std::string> memory_choices;

  bool operator==(const PartitionModes&) const = default;
};

}  // namespace amvgpu
