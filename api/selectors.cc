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

PackedLabels::PackedLabels(const json::value& labels) {
  for (const auto& [key, value] : AsObject(labels))
    text_.append(",").append(key).append("=").append(AsText(value));
}

bool PackedLabels::Match(const Selector& selector) const {
  return std::ranges::all_of(selector, [&](const Requirement& requirement) {
    const size_t found = text_.find("," + requirement.key + "=");
    if (found == std::string::npos) return requirement.Accepts(nullptr);
    const size_t start = found + requirement.key.size() + 2;
    const std::string value = text_.substr(start, text_.find(',', start) - start);
    return requirement.Accepts(&value);
  });
}

NodeTerms ReadNodeTerms(const json::value& node_selector) {
  NodeTerms terms;
  for (const json::value& term : AsArray(At(node_selector, {"nodeSelectorTerms"}))) {
    Selector& selector = terms.emplace_back();
    AddExpressions(At(term, {"matchExpressions"}), /*on_name=*/false, selector);
    AddExpressions(At(term, {"matchFields"}), /*on_name=*/true, selector);
  }
  return terms;
}

bool AnyHolds(const NodeTerms& terms, const Labels& labels, const std::string& node_name) {
  return terms.empty() || std::ranges::any_of(terms, [&](const Selector& term) {
           return !term.empty() && Matches(term, labels, node_name);
         });
}

bool NodeRules::Selects(const Labels& labels, const std::string& name) const {
  return Matches(selector, labels) && AnyHolds(affinity, labels, name);
}

NodeRules ReadNodeRules(const json::value& pod_spec) {
  NodeRules rules{
      .affinity = ReadNodeTerms(At(pod_spec, {"affinity", "nodeAffinity",
                                              "requiredDuringSchedulingIgnoredDuringExecution"})),
      .tolerations = ReadTolerations(At(pod_spec, {"tolerations"}))};
  AddEqualities(At(pod_spec, {"nodeSelector"}), rules.selector);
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
