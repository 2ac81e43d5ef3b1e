#include "sim/machine/dmem.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <sstream>
#include <vector>

#include "sim/system.h"

namespace amvgpu::sim {
namespace {

std::string RegionOf(const std::string& address) { return fmt::format("drm/{}/vram", address); }

std::string ParentOf(const std::string& cgroup) { return cgroup.substr(0, cgroup.rfind('/')); }

// Without the root, which has no cap.
std::vector<std::string> SelfAndAncestors(std::string cgroup) {
  std::vector<std::string> line;
  for (; !cgroup.empty(); cgroup = ParentOf(cgroup)) line.push_back(cgroup);
  return line;
}

}  // namespace

Cgroup CgroupOf(const std::string& process, const std::string& controller) {
  const std::string version1 = ":" + controller + ":";
  Cgroup found;
  std::istringstream lines(ReadText(fmt::format("/proc/{}/cgroup", process)));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with(":/")) line.pop_back();
    if (const size_t at = line.find(version1); at != std::string::npos) {
      return {"/sys/fs/cgroup/" + controller, line.substr(at + version1.size())};
    }
    if (line.starts_with("0::")) found = {"/sys/fs/cgroup", line.substr(3)};
  }
  return found;
}

void Dmem::AddRegion(const std::string& address, std::uint64_t bytes) {
  regions_[RegionOf(address)] = bytes;
}

bool Dmem::TryCharge(const std::string& cgroup, const std::string& address, std::uint64_t bytes) {
  const std::string region = RegionOf(address);
  const std::vector<std::string> line = SelfAndAncestors(cgroup);
  for (const std::string& level : line) {
    const auto cap = caps_.find({level, region});
    if (cap != caps_.end() && used_[cap->first] + bytes > cap->second) return false;
  }
  for (const std::string& level : line) used_[{level, region}] += bytes;
  return true;
}

void Dmem::Uncharge(const std::string& cgroup, const std::string& address, std::uint64_t bytes) {
  for (const std::string& level : SelfAndAncestors(cgroup)) {
    const Sizes::key_type key(level, RegionOf(address));
    used_[key] -= bytes;
    if (used_[key] == 0) used_.erase(key);
  }
}

bool Dmem::IsAvailableIn(const std::string& cgroup) const {
  return cgroup.empty() || PassesOn(ParentOf(cgroup));
}

void Dmem::ForgetRemoved(const std::function<bool(const std::string&)>& exists) {
  std::erase_if(passing_on_, [&](const std::string& cgroup) { return !exists(cgroup); });
  std::erase_if(caps_, [&](const auto& entry) { return !exists(entry.first.first); });
}

std::string Dmem::Capacity() const {
  std::string text;
  for (const auto& [region, bytes] : regions_) text += fmt::format("{} {}\n", region, bytes);
  return text;
}

std::string Dmem::List(const Sizes& sizes, const std::string& cgroup, const char* absent) const {
  std::string text;
  for (const auto& [region, capacity] : regions_) {
    const auto size = sizes.find({cgroup, region});
    text +=
        fmt::format("{} {}\n", region, size == sizes.end() ? absent : std::to_string(size->second));
  }
  return text;
}

std::string Dmem::Max(const std::string& cgroup) const { return List(caps_, cgroup, "max"); }
std::string Dmem::Current(const std::string& cgroup) const { return List(used_, cgroup, "0"); }

// The stricter of two kernels in each respect: one region for each write, as in Linux 7.3, and a
// cap below the current use is ignored without an error, as in 7.2.
int Dmem::WriteMax(const std::string& cgroup, const std::string& text) {
  std::istringstream words(text);
  std::string region;
  std::string value;
  std::string more;
  if (!(words >> region >> value) || words >> more || !regions_.contains(region)) return -EINVAL;
  const Sizes::key_type key(cgroup, region);
  if (value == "max") {
    caps_.erase(key);
    return 0;
  }
  std::uint64_t bytes = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), bytes);
  if (error != std::errc() || *end != '\0') return -EINVAL;
  if (!used_.contains(key) || used_[key] <= bytes) caps_[key] = bytes;
  return 0;
}

int Dmem::WriteSubtreeControl(const std::string& cgroup, const std::string& text) {
  std::string word;
  std::istringstream(text) >> word;
  if (word == "+dmem") {
    if (!IsAvailableIn(cgroup)) return -ENOENT;
    passing_on_.insert(cgroup);
    return 0;
  }
  if (word != "-dmem") return -EINVAL;
  const auto is_child = [&](const std::string& other) {
    return !other.empty() && ParentOf(other) == cgroup;
  };
  if (std::any_of(passing_on_.begin(), passing_on_.end(), is_child)) return -EBUSY;
  passing_on_.erase(cgroup);
  std::erase_if(caps_, [&](const auto& entry) { return is_child(entry.first.first); });
  return 0;
}

}  // namespace amvgpu::sim
