// Pods' cgroups, under both of kubelet's drivers and on cgroup v1 and v2.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace amvgpu {

using PodCgroups = std::map<std::string, std::string>;  // folders, by pod UID

// Searches for them, since QoS class, driver and kubelet's own root all shape the path.
PodCgroups FindPodCgroups(const std::string& cgroup_root);

// In the cgroup or below it.
bool HasProcesses(const std::string& cgroup);
std::set<int> ProcessesIn(const std::string& cgroup);

// Whom a process belongs to.
struct CgroupOwner {
  std::string pod_uid;       // empty outside any pod
  std::string container_id;  // the runtime's, in hex

  bool operator==(const CgroupOwner&) const = default;
};

// From the text of /proc/PID/cgroup.
CgroupOwner ParseCgroupOwner(std::string_view text);

}  // namespace amvgpu
