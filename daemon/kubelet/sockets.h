// The Unix sockets in kubelet's folder.
#pragma once

#include <set>
#include <string>

namespace amvgpu {

std::string DevicePluginFolder(const std::string& kubelet_dir);

// Unique, so that an old and a new instance can overlap in an upgrade.
std::string NewSocketName(const std::string& resource);

// Whether another instance serves the resource. Removes the sockets that killed ones left behind.
bool SweepSiblings(const std::string& kubelet_dir, const std::string& resource,
                   const std::set<std::string>& own_sockets);

// Of all resources, for when no instance runs any more.
void RemoveDeadSockets(const std::string& kubelet_dir);

// The live socket of another AMD device plugin or DRA driver, or "".
std::string FindRival(const std::string& kubelet_dir);

}  // namespace amvgpu
