#include "api/selectors.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

void AddEqualities(const json::value& labels, Selector& selector) {
  for (const auto& [key, value] : ReadLabels(labels)) selector.push_back({key, "In", {value}});
}

void AddExpressions(const json::value& list, bool on_name, Selector& selector) {
  for (const json::value& item : AsArray(list)) {
    selector.push_back({AsText(At(item, {"key"})), AsText(At(item, {"operator"})), {}, on_name});
    for (const json::value& value : AsArray(At(item, {"values"})))
      selector.back().values.push_back(AsText(value));
  }
}

Taint ReadTaint(const json::value& item) {
  return {AsText(At(item, {"key"})), AsText(At(item, {"value"})), AsText(At(item, {"effect"}))};
}

}  // namespace

Labels ReadLabels(const json::value& object) {
  Labels labels;
  for (const auto& [key, value] : AsObject(object)) labels.emplace(key, AsText(value));
  return labels;
}

bool Requirement::Accepts(const std::string* value) const {
  if (value == nullptr) return op == "NotIn" || op == "DoesNotExist";
  if (op == "In" || op == "NotIn") return Contains(values, *value) == (op == "In");
  if (op != "Gt" && op != "Lt") return op == "Exists";
  const auto number = ParseNumber<std::int64_t>(*value);
  const auto bound = values.size() == 1 ? ParseNumber<std::int64_t>(values[0]) : std::nullopt;
  return number && bound && (op == "Gt" ? *number > *bound : *number < *bound);
}

Selector ReadLabelSelector(const json::value& selector) {
  Selector result;
  AddEqualities(At(selector, {"matchLabels"}), result);
  AddExpressions(At(selector, {"matchExpressions"}), /*on_name=*/false, result);
  return result;
}

bool Matches(const Selector& selector, const Labels& labels, const std::string& name) {
  return std::all_of(selector.begin(), selector.end(), [&](const Requirement& requirement) {
    return requirement.Accepts(requirement.on_name ? &name : Find(labels, requirement.key));
  });
}

std::vector<Taint> ReadTaints(const json::value& list) {
  std::vector<Taint> taints;
  for (const json::value& item : AsArray(list)) {
    if (At(item, {"effect"}) != "PreferNoSchedule") taints.push_back(ReadTaint(item));
  }
  return taints;
}

std::vector<Toleration> ReadTolerations(const json::value& list) {
  std::vector<Toleration> tolerations;
  for (const json::value& item : AsArray(list))
    tolerations.push_back({ReadTaint(item), At(item, {"operator"}) == "Exists"});
  return tolerations;
}

bool Tolerates(const std::vector<Toleration>& tolerations, const Taint& taint) {
  return std::any_of(tolerations.begin(), tolerations.end(), [&](const Toleration& toleration) {
    const Taint& allowed = toleration.taint;
    return (allowed.key.empty() || allowed.key == taint.key) &&
           (allowed.effect.empty() || allowed.effect == taint.effect) &&
           (toleration.any_value || allowed.value == taint.value);
  });
}

bool NodeRules::Selects(const Labels& labels, const std::string& name) const {
  const auto holds = [&](const Selector& term) {
    return !term.empty() && Matches(term, labels, name);
  };
  return Matches(selector, labels) &&
         (affinity.empty() || std::any_of(affinity.begin(), affinity.end(), holds));
}

NodeRules ReadNodeRules(const json::value& pod_spec) {
  NodeRules rules{.tolerations = ReadTolerations(At(pod_spec, {"tolerations"}))};
  AddEqualities(At(pod_spec, {"nodeSelector"}), rules.selector);
  for (const json::value& term : AsArray(
           At(pod_spec, {"affinity", "nodeAffinity",
                         "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"}))) {
    Selector& selector = rules.affinity.emplace_back();
    AddExpressions(At(term, {"matchExpressions"}), /*on_name=*/false, selector);
    AddExpressions(At(term, {"matchFields"}), /*on_name=*/true, selector);
  }
  return rules;
}

SoftConstraints ReadSoftConstraints(const json::value& pod_spec) {
  constexpr const char* kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";
  const json::value& affinity = At(pod_spec, {"affinity"});
  SoftConstraints soft_constraints{
      .own = !AsArray(At(affinity, {"nodeAffinity", kPreferred})).empty()};
  for (const json::value& constraint : AsArray(At(pod_spec, {"topologySpreadConstraints"})))
    soft_constraints.own |= At(constraint, {"whenUnsatisfiable"}) == "ScheduleAnyway";
  const auto add = [&](const json::value& term) {
    soft_constraints.own = soft_constraints.in_namespace = true;
    soft_constraints.everywhere |=
        !At(term, {"namespaces"}).is_null() || !At(term, {"namespaceSelector"}).is_null();
  };
  for (const char* kind : {"podAffinity", "podAntiAffinity"}) {
    for (const json::value& weighted : AsArray(At(affinity, {kind, kPreferred})))
      add(At(weighted, {"podAffinityTerm"}));
  }
  for (const json::value& term :
       AsArray(At(affinity, {"podAffinity", "requiredDuringSchedulingIgnoredDuringExecution"})))
    add(term);
  return soft_constraints;
}

}  // namespace amvgpu
