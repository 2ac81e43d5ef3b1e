// The state folder. kubelet's checkpoint keeps some of these paths, so they can never move.
#pragma once

#include <string>

namespace amvgpu {

inline constexpr const char* kCdiHookName = "amvgpu-cdi-hook";

struct StateLayout {
  std::string root;

  std::string Version() const { return root + "/version"; }
  std::string Lock() const { return root + "/lock"; }
  std::string Health() const { return root + "/health.json"; }
  std::string Activity() const { return root + "/activity.json"; }
  std::string Partitions() const { return root + "/partitions.json"; }
  std::string PartitionLock() const { return root + "/partitions.lock"; }
  std::string PreloadList() const { return root + "/ld.so.preload"; }
  std::string Hooks() const { return root + "/hooks"; }
  std::string Hook(const std::string& name) const { return Hooks() + "/" + name; }
  std::string CdiHook() const { return Hook(kCdiHookName); }
  std::string Pods() const { return root + "/pods"; }
  std::string Pod(const std::string& uid) const { return Pods() + "/" + uid; }
  std::string Grant(const std::string& uid) const { return Pod(uid) + "/grant.json"; }
  std::string Limits(const std::string& uid, const std::string& container) const {
    return Pod(uid) + "/" + container + ".limits";
  }
  std::string Ledger(const std::string& uid, const std::string& container) const {
    return Pod(uid) + "/" + container + ".ledger";
  }
  // `card` is a position in ContainerGrant::cards.
  std::string VramTotal(const std::string& uid, const std::string& container, size_t card) const {
    return Pod(uid) + "/" + container + ".total-" + std::to_string(card);
  }
  std::string VramUse(const std::string& uid, const std::string& container, size_t card) const {
    return Pod(uid) + "/" + container + ".used-" + std::to_string(card);
  }
};

}  // namespace amvgpu
