// The kernel's dmem cgroup controller. Cgroups are paths such as "/kubepods/pod1"; the root is "".
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

namespace amvgpu::sim {

// The cgroup of a process in the hierarchy that has `controller` on v1, or else in v2's.
struct Cgroup {
  std::string hierarchy;  // where that is mounted
  std::string path;
};
Cgroup CgroupOf(const std::string& process, const std::string& controller);

class Dmem {
 public:
  void AddRegion(const std::string& address, std::uint64_t bytes);

  // Charges the cgroup and all above it, unless that would pass a cap. Nothing is ever evicted.
  bool TryCharge(const std::string& cgroup, const std::string& address, std::uint64_t bytes);
  void Uncharge(const std::string& cgroup, const std::string& address, std::uint64_t bytes);

  bool PassesOn(const std::string& cgroup) const { return passing_on_.contains(cgroup); }
  // Whether the cgroup may use the controller; below the root, whether it has its files.
  bool IsAvailableIn(const std::string& cgroup) const;

  // A cgroup that is removed takes its settings with it.
  void ForgetRemoved(const std::function<bool(const std::string&)>& exists);

  // The files' contents.
  std::string Capacity() const;
  std::string Max(const std::string& cgroup) const;
  std::string Current(const std::string& cgroup) const;

  // Each takes what was written to the file, and returns 0 or -errno.
  int WriteMax(const std::string& cgroup, const std::string& text);
  int WriteSubtreeControl(const std::string& cgroup, const std::string& text);

 private:
  using Sizes =
      std::map<std::pair<std::string, std::string>, std::uint64_t>;  // by cgroup and region

  std::string List(const Sizes& sizes, const std::string& cgroup, const char* absent) const;

  std::map<std::string, std::uint64_t> regions_;
  std::set<std::string> passing_on_;
  Sizes caps_;
  Sizes used_;
};

}  // namespace amvgpu::sim
