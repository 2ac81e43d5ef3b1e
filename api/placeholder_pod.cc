#include "api/placeholder_pod.h"

#include "api/names.h"

namespace amvgpu {
namespace {

json::object EncodeNodeTerm(const Selector& selector) {
  json::object term;
  for (const Requirement& it : selector) {
    json::object expression = {{"key", it.key}, {"operator", it.op}};
    if (!it.values.empty()) expression["values"] = ToJsonArray(it.values);
    json::value& list = term[it.on_name ? "matchFields" : "matchExpressions"];
    (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(expression));
  }
  return term;
}

json::array EncodeNodeTerms(const NodeRules& rules) {
  json::array terms;
  for (Selector term : rules.affinity.empty() ? NodeTerms(1) : rules.affinity) {
    term.insert(term.end(), rules.selector.begin(), rules.selector.end());
    if (!term.empty()) terms.push_back(EncodeNodeTerm(term));
  }
  return terms;
}

json::array EncodeTolerations(const std::vector<Toleration>& tolerations) {
  json::array list;
  for (const auto& [taint, any_value] : tolerations)
    list.push_back({{"key", taint.key},
                    {"value", taint.value},
                    {"effect", taint.effect},
                    {"operator", any_value ? "Exists" : "Equal"}});
  return list;
}

// Against the pods of all namespaces that have the label, with this value if it is not empty.
json::object NotBeside(const char* label, const std::string& value) {
  json::object expression = {{"key", label}, {"operator", value.empty() ? "Exists" : "In"}};
  if (!value.empty()) expression["values"] = ToJsonArray({value});
  json::array expressions;
  expressions.push_back(std::move(expression));
  return {{"labelSelector", json::object{{"matchExpressions", std::move(expressions)}}},
          {"namespaceSelector", json::object()},
          {"topologyKey", "kubernetes.io/hostname"}};
}

// A node offers amd.com/gpu several times for each card, so an autoscaler would find room for the
// placeholder on one whose cards are full.
json::object AffinityOfPlaceholder(const Placeholder& placeholder) {
  constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
  json::array apart;
  apart.push_back(NotBeside(names::kAssignedNode, ""));
  if (placeholder.needs_own_node)
    apart.push_back(NotBeside("app.kubernetes.io/component", kPlaceholderComponent));
  json::object affinity = {{"podAntiAffinity", json::object{{kRequired, std::move(apart)}}}};
  if (json::array terms = EncodeNodeTerms(placeholder.rules); !terms.empty())
    affinity["nodeAffinity"] =
        json::object{{kRequired, json::object{{"nodeSelectorTerms", std::move(terms)}}}};
  return affinity;
}

}  // namespace

json::object PlaceholderSpec(const Placeholder& placeholder) {
  const json::object cards = {{names::kGpu, std::to_string(placeholder.cards)}};
  json::object requests = cards;
  for (size_t i = 0; i < ResourceList::kNames.size(); ++i) {
    const std::string_view name = ResourceList::kNames[i];
    if (const std::int64_t amount = placeholder.resources.amounts[i]; amount > 0 && name != "pods")
      requests[name] = fmt::format("{}{}", amount, name == "cpu" ? "m" : "");
  }
  // So that the strictest Pod Security level admits it.
  const json::object security = {{"allowPrivilegeEscalation", false},
                                 {"runAsNonRoot", true},
                                 {"capabilities", json::object{{"drop", ToJsonArray({"ALL"})}}},
                                 {"seccompProfile", json::object{{"type", "RuntimeDefault"}}}};
  json::array containers;
  containers.push_back({{"name", "placeholder"},
                        {"image", "amvgpu-placeholder"},
                        {"imagePullPolicy", "Never"},
                        {"resources", {{"requests", std::move(requests)}, {"limits", cards}}},
                        {"securityContext", security}});
  return {{"schedulerName", "amvgpu-placeholder"},  // no scheduler has this name
          {"automountServiceAccountToken", false},
          {"terminationGracePeriodSeconds", 0},
          {"containers", std::move(containers)},
          {"affinity", AffinityOfPlaceholder(placeholder)},
          {"tolerations", EncodeTolerations(placeholder.rules.tolerations)}};
}

json::object UnschedulableStatus() {
  json::array conditions;
  conditions.push_back(
      {{"type", "PodScheduled"},
       {"status", "False"},
       {"reason", "Unschedulable"},
       {"message", "This pod asks the autoscaler for a node, for GPU pods that wait in amvgpu."}});
  return {{"conditions", std::move(conditions)}};
}

}  // namespace amvgpu
