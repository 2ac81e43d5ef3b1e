#include "model/profile.h"

#include <array>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr std::array<std::string_view, 5> kComputeModes = {"cpx", "spx", "dpx", "tpx", "qpx"};
constexpr std::array<std::string_view, 4> kMemoryModes = {"nps1", "nps2", "nps4", "nps8"};
constexpr std::string_view kVendor = "amd.com/";

}  // namespace

std::string Profile::Text() const {
  return compute + (compute.empty() || memory.empty() ? "" : "_") + memory;
}

StatusOr<Profile> ParseProfile(std::string_view text) {
  const std::string lower = ToLower(Trim(text));
  const std::vector<std::string_view> halves = Split(lower, '_');
  Profile profile;
  if (Contains(kComputeModes, halves.front())) profile.compute = halves.front();
  if (Contains(kMemoryModes, halves.back())) profile.memory = halves.back();
  if (!profile.empty() && profile.Text() == lower) return profile;
  return Invalid(
      "{} is not a partition mode: use spx, dpx, tpx, qpx or cpx, and for memory add one such as "
      "_nps4",
      Quote(text));
}

int PartitionsIn(std::string_view compute) {
  for (size_t count = 0; count < kComputeModes.size(); ++count) {
    if (kComputeModes[count] == compute) return static_cast<int>(count);
  }
  return 1;
}

std::string ResourceOf(const Profile& profile) { return std::string(kVendor) + profile.Text(); }

bool IsProfileResource(std::string_view resource) {
  if (!resource.starts_with(kVendor) || resource.find("px_nps") == std::string_view::npos)
    return false;
  const StatusOr<Profile> profile = ParseProfile(resource.substr(kVendor.size()));
  return profile.ok() && ResourceOf(*profile) == resource;
}

}  // namespace amvgpu
