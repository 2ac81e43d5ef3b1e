// Label selectors, node affinity, taints and tolerations, with Kubernetes' meaning.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"

namespace amvgpu {

using Labels = std::map<std::string, std::string>;

Labels ReadLabels(const json::value& object);

struct Requirement {
  std::string key;
  std::string op;  // In, NotIn, Exists, DoesNotExist, Gt or Lt
  std::vector<std::string> values;
  bool on_name = false;  // tests the node's name, not a label

  bool operator==(const Requirement&) const = default;
  // `value` is null if the label is absent.
  bool Accepts(const std::string* value) const;
};

// All must hold.
using Selector = std::vector<Requirement>;

Selector ReadLabelSelector(const json::value& selector);
bool Matches(const Selector& selector, const Labels& labels, const std::string& name = "");

// A pod's labels in one string, which takes a quarter of a map's memory.
class PackedLabels {
 public:
  PackedLabels() = default;
  explicit PackedLabels(const json::value& labels);

  auto operator<=>(const PackedLabels&) const = default;

  bool Match(const Selector& selector) const;

 private:
  std::string text_;  // ",key=value" for each; a label holds neither sign
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool operator==(const Taint&) const = default;
};

struct Toleration {
  Taint taint;  // an empty key or effect stands for all
  bool any_value = false;

  bool operator==(const Toleration&) const = default;
};

// Only the taints that keep pods off.
std::vector<Taint> ReadTaints(const json::value& list);
std::vector<Toleration> ReadTolerations(const json::value& list);
bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint);

// One must hold, if there are any.
using NodeTerms = std::vector<Selector>;

NodeTerms ReadNodeTerms(const json::value& node_selector);
bool AnyHolds(const NodeTerms& terms, const Labels& labels, const std::string& node_name);

// The nodes that a pod's spec allows.
struct NodeRules {
  Selector selector;
  NodeTerms affinity;
  std::vector<Toleration> tolerations;

  bool operator==(const NodeRules&) const = default;
  bool Selects(const Labels& labels, const std::string& name) const;
};

NodeRules ReadNodeRules(const json::value& pod_spec);

// Whose scores a pod's affinities and spread constraints can change in kube-scheduler.
struct SoftConstraints {
  bool own = false;
  bool in_namespace = false;
  bool everywhere = false;

  bool operator==(const SoftConstraints&) const = default;
};

SoftConstraints ReadSoftConstraints(const json::value& pod_spec);

}  // namespace amvgpu
