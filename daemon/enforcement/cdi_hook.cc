#include "daemon/enforcement/cdi_hook.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/installation.h"
#include "base/repairing_files.h"

namespace amvgpu {
namespace {

constexpr const char* kNodeShell = "/bin/sh";

// Also false on a noexec mount.
bool CanExecute(const std::string& path) {
  return IsRegularFile(path) && access(path.c_str(), X_OK) == 0;
}

// The plugin shares the node's process ids. An absolute link would be followed within our own root.
bool NodeHasShell() {
  const std::string path = std::string("/proc/1/root") + kNodeShell;
  return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

// The plugin has the node's /sys, and so finds its own --cgroup-root there under the node's name.
std::string NodeCgroupRoot(const std::string& cgroup_root) {
  for (const std::string& name : ListFolder("/sys/fs")) {
    if (std::string path = "/sys/fs/" + name; IsSameFile(path, cgroup_root)) return path;
  }
  return NodeFolders().cgroups;
}

}  // namespace

Status InstallCdiHook(const StateLayout& state) {
  ASSIGN_OR_RETURN(const std::string program, ReadRegularFile(InstalledFile(kCdiHookName)));
  RETURN_IF_ERROR(EnsureFolder(state.Hooks(), 0755));
  return EnsureFile(state.CdiHook(), program, 0755);
}

json::array CdiHooksFor(const ContainerGrant& container, const Inventory& inventory,
                        const DmemKeeper& dmem, const StateLayout& state) {
  const DmemSizes caps = dmem.CapsOf(container, inventory);
  if (caps.empty()) return {};
  // The disk may have been full or read-only when the plugin started.
  if (!IsRegularFile(state.CdiHook())) InstallCdiHook(state).IgnoreError();
  return CdiHooksFor(caps, {NodeCgroupRoot(dmem.cgroup_root()), NodeHasShell()}, state);
}

json::array CdiHooksFor(const DmemSizes& caps, const CdiHookHost& host, const StateLayout& state) {
  if (caps.empty() || !CanExecute(state.CdiHook())) return {};
  std::vector<std::string> arguments;
  if (host.has_shell) arguments = {kNodeShell, "-c", R"("$0" "$@"; exit 0)"};
  arguments.insert(arguments.end(), {state.CdiHook(), host.cgroup_root});
  for (const auto& [address, cap] : caps) arguments.push_back(DmemMaxLine(address, cap));
  // No timeout: the runtime would fail the start when it ran out. The program has its own.
  json::array hooks;
  hooks.emplace_back(json::object{{"hookName", "createRuntime"},
                                  {"path", arguments.front()},
                                  {"args", ToJsonArray(arguments)}});
  return hooks;
}

}  // namespace amvgpu
