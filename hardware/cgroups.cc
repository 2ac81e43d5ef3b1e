#include "hardware/cgroups.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr int kDeepestCgroup = 6;

// "pod<uid>" under the cgroupfs driver; "kubepods-burstable-pod<uid>.slice", with "_" for "-",
// under systemd's. "" for any other name.
std::string PodUidIn(std::string_view name) {
  if (name.ends_with(".slice")) {
    name.remove_suffix(std::string_view(".slice").size());
    name.remove_prefix(name.rfind('-') + 1);
  }
  constexpr std::string_view kPrefix = "pod";
  constexpr size_t kShortestUid = 32;  // a static pod's
  if (!name.starts_with(kPrefix) || name.size() < kPrefix.size() + kShortestUid) return "";
  std::string uid(name.substr(kPrefix.size()));
  std::replace(uid.begin(), uid.end(), '_', '-');
  return uid.find_first_not_of("0123456789abcdef-") == std::string::npos ? uid : "";
}

// "<id>", or "cri-containerd-<id>.scope" and its kin.
std::string ContainerIdIn(std::string_view name) {
  if (name.ends_with(".scope")) name.remove_suffix(std::string_view(".scope").size());
  return std::string(name.substr(name.find_last_of("-:") + 1));
}

void Search(const std::string& folder, int depth, PodCgroups& found) {
  for (const std::string& name : ListFolder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (const std::string uid = PodUidIn(name); !uid.empty()) {
      found.emplace(uid, path);
    } else if (depth < kDeepestCgroup && (name.find("kube") != std::string::npos ||
                                          name == "burstable" || name == "besteffort")) {
      Search(path, depth + 1, found);
    }
  }
}

bool HasProcessesWithin(const std::string& cgroup, int depth) {
  const std::optional<std::string> processes = ReadValue(cgroup + "/cgroup.procs");
  if (!processes || depth > kDeepestCgroup) return false;
  const std::vector<std::string> names = ListFolder(cgroup);
  return !processes->empty() ||
         std::any_of(names.begin(), names.end(), [&](const std::string& name) {
           return HasProcessesWithin(fmt::format("{}/{}", cgroup, name), depth + 1);
         });
}

void AddProcesses(const std::string& cgroup, int depth, std::set<int>& pids) {
  for (const std::string& line :
       SplitList(ReadValue(cgroup + "/cgroup.procs").value_or(""), '\n')) {
    // One in another PID namespace is listed as 0.
    if (const int pid = ParseNumber<int>(line).value_or(0); pid > 0) pids.insert(pid);
  }
  if (depth == kDeepestCgroup) return;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(cgroup, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code gone; entry->is_directory(gone))
      AddProcesses(entry->path(), depth + 1, pids);
  }
}

}  // namespace

PodCgroups FindPodCgroups(const std::string& cgroup_root) {
  const bool is_version1 = Exists(cgroup_root + "/memory/cgroup.procs");
  PodCgroups found;
  Search(is_version1 ? cgroup_root + "/memory" : cgroup_root, 0, found);
  return found;
}

bool HasProcesses(const std::string& cgroup) { return HasProcessesWithin(cgroup, 0); }

std::set<int> ProcessesIn(const std::string& cgroup) {
  std::set<int> pids;
  AddProcesses(cgroup, 0, pids);
  return pids;
}

CgroupOwner ParseCgroupOwner(std::string_view text) {
  for (const std::string& line : SplitList(text, '\n')) {
    // The outermost pod counts: a pod can run a Kubernetes of its own.
    const std::vector<std::string_view> path = Split(line, '/');
    for (size_t i = 0; i < path.size(); ++i) {
      std::string uid = PodUidIn(path[i].substr(0, path[i].find(':')));
      if (uid.empty()) continue;
      // "<pod's slice>:cri-containerd:<id>", where the runtime's cgroup driver is not kubelet's.
      const size_t container = path[i].find(':') == std::string_view::npos ? i + 1 : i;
      return {std::move(uid), container < path.size() ? ContainerIdIn(path[container]) : ""};
    }
  }
  return {};
}

}  // namespace amvgpu
