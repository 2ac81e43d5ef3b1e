// The Unix sockets in kubelet's folder.
#pragma once

#include <string>

namespace amvgpu {

std::string DevicePluginFolder(const std::string& kubelet_dir);

// Unique, so that an old and a new instance can overlap in an upgrade.
std::string NewSocketName();

// Removes the sockets that killed instances left behind.
void RemoveDeadSockets(const std::string& kubelet_dir);

// The live socket of another AMD device plugin or DRA driver, or "".
std::string FindRival(const std::string& kubelet_dir);

}  // namespace amvgpu
