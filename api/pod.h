// The few fields of Kubernetes objects that we use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace boost::json {
class value;  // NOLINT(readability-identifier-naming)
}  // namespace boost::json

namespace amvgpu {

// Only keys under amd.com/, hami.io/ and amvgpu.io/ are kept.
using StringMap = std::map<std::string, std::string>;

// "" if absent.
const std::string& ValueOf(const StringMap& tags, const std::string& key);

// An init container runs beside the sidecars before it; all others run together.
enum class Role { kInit, kSidecar, kApp };

struct Container {
  std::string name;
  Role role = Role::kApp;
  StringMap limits;
  bool privileged = false;
  bool non_root = false;             // as far as the pod's spec says
  std::vector<std::int64_t> groups;  // the same
  std::string runtime_id;            // once it has been created

  bool operator==(const Container&) const = default;
};

struct PodName {
  std::string ns;
  std::string name;

  auto operator<=>(const PodName&) const = default;
  std::string Text() const { return ns + "/" + name; }
};

struct Pod {
  std::string uid;
  PodName name;
  StringMap annotations;
  StringMap labels;
  std::vector<Container> containers;  // init containers first, as kubelet admits them
  std::string node;
  std::string scheduler;
  bool has_controller = false;
  bool is_mirror = false;

  std::string phase;
  std::string reason;
  bool has_start_time = false;
  bool init_done = false;  // every init container has succeeded
  bool deleting = false;

  bool operator==(const Pod&) const = default;

  // kubelet sets these phases only once the containers have stopped.
  bool finished() const { return phase == "Succeeded" || phase == "Failed"; }
};

struct Node {
  std::string uid;
  std::string name;
  std::string version;
  StringMap annotations;
  StringMap allocatable;
};

Pod ReadPod(const boost::json::value& object);
Node ReadNode(const boost::json::value& object);

}  // namespace amvgpu
