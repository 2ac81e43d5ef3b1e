// The Unix sockets in kubelet's folder.
#pragma once

#include <array>
#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace amvgpu {

std::string DevicePluginFolder(const std::string& kubelet_dir);
std::string RegistrationSocket(const std::string& kubelet_dir);

// Where kubelet finds DRA drivers.
std::string RegistryFolder(const std::string& kubelet_dir);

// Unique, so that an old and a new instance can overlap in an upgrade.
std::string NewSocketName(const std::string& resource);
std::string NewDriverSocket(const std::string& kubelet_dir);  // its whole path

bool IsSocketOf(const std::string& resource, const std::string& socket_name);

Status CheckKubeletListens(const std::string& kubelet_dir);

// Ask right before registering. A kubelet that starts deletes every socket and then listens; told
// of a deleted one, it would try that for longer than it waits for us before it fails pods.
Status CheckSockets(const std::string& kubelet_dir, const std::vector<std::string>& own_paths);

// Whether another instance serves the resource. Removes the sockets that killed ones left behind.
bool SweepSiblings(const std::string& kubelet_dir, const std::string& resource,
                   const std::set<std::string>& own_sockets);

// Removes the DRA driver's sockets that killed instances left behind.
void SweepDriverSockets(const std::string& kubelet_dir);

// Of all resources and of the DRA driver, for when no instance runs any more.
void RemoveDeadSockets(const std::string& kubelet_dir);

// The live socket of another AMD device plugin or DRA driver, or "".
std::string FindRival(const std::string& kubelet_dir);
// The same for a DRA driver alone, which has our driver's name.
std::string FindRivalDriver(const std::string& kubelet_dir);

// FindRival for a caller that asks every second. While there is none, it lists the folders only
// when they have changed, and every ten seconds. Not thread-safe.
class RivalFinder {
 public:
  explicit RivalFinder(std::string kubelet_dir) : kubelet_dir_(std::move(kubelet_dir)) {}

  std::string operator()();

 private:
  std::string kubelet_dir_;
  std::array<std::time_t, 2> changed_at_{};  // each folder's, at the last listing
  Deadline next_listing_;
};

}  // namespace amvgpu
