// The Unix sockets in kubelet's folder.
#pragma once

#include <string>
#include <vector>

namespace amvgpu {

std::string DevicePluginFolder(const std::string& kubelet_dir);

// Unique, so that an old and a new instance can overlap in an upgrade.
std::string NewSocketName();

// The names of our instances' live sockets, sorted. Removes those that killed ones left behind.
std::vector<std::string> SweepOurSockets(const std::string& kubelet_dir);

// The live socket of another AMD device plugin or DRA driver, or "".
std::string FindRival(const std::string& kubelet_dir);

}  // namespace amvgpu
