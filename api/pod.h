// The few fields of Kubernetes objects that we use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/object_key.h"
#include "model/peak.h"

namespace boost::json {
class value;  // NOLINT(readability-identifier-naming)
}  // namespace boost::json

namespace amvgpu {

// Of limits, labels and annotations, only the keys under amd.com/, hami.io/ and amvgpu.io/ are
// kept.
struct Container {
  std::string name;
  Role role = Role::kApp;
  StringMap limits;
  bool privileged = false;
  bool non_root = false;                          // as far as the pod's spec says
  std::vector<std::int64_t> groups;               // the same
  std::string runtime_id;                         // once it has been created
  std::vector<std::string> limits_in_annotation;  // of `limits`, from names::kInitSizes

  bool operator==(const Container&) const = default;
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

Role RoleOfInitContainer(const boost::json::value& container);
Pod ReadPod(const boost::json::value& object);
Node ReadNode(const boost::json::value& object);

}  // namespace amvgpu
