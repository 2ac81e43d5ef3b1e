#include "api/resources.h"

#include <algorithm>

#include "api/metadata.h"
#include "api/pod.h"
#include "api/quantity.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

Resources RequestsOf(const json::value& container) {
  Resources requests = ReadResources(At(container, {"resources", "requests"}));
  requests.merge(ReadResources(At(container, {"resources", "limits"})));
  return requests;
}

struct Amounts : Resources {
  Amounts& operator+=(const Resources& more) {
    for (const auto& [name, amount] : more)
      (*this)[name] = std::min((*this)[name] + amount, kBoundless);
    return *this;
  }

  void RaiseTo(const Resources& floor) {
    for (const auto& [name, amount] : floor) (*this)[name] = std::max((*this)[name], amount);
  }
};

Amounts CountedRequestsOf(const json::value& container, const json::value& statuses,
                          bool is_infeasible) {
  Amounts requests{RequestsOf(container)};
  const json::value* const status = FindIf(AsArray(statuses), [&](const json::value& it) {
    return At(it, {"name"}) == At(container, {"name"});
  });
  if (status == nullptr || At(*status, {"resources"}).is_null()) return requests;
  if (is_infeasible) {
    requests.erase("cpu");
    requests.erase("memory");
  }
  requests.RaiseTo(ReadResources(At(*status, {"resources", "requests"})));
  requests.RaiseTo(ReadResources(At(*status, {"allocatedResources"})));
  return requests;
}

ResourceList ToResourceList(const Resources& resources, std::int64_t absent) {
  ResourceList list;
  for (size_t i = 0; i < ResourceList::kNames.size(); ++i) {
    const std::int64_t* const amount = Find(resources, ResourceList::kNames[i]);
    list.amounts[i] = amount == nullptr ? absent : *amount;
  }
  return list;
}

}  // namespace

StatusOr<std::int64_t> ReadAmount(std::string_view resource, const json::value& quantity) {
  ASSIGN_OR_RETURN(const std::int64_t amount,
                   ParseScaledQuantity(AsText(quantity), resource == "cpu" ? 3 : 0));
  return std::min(amount, kBoundless);
}

std::string FormatAmount(std::string_view resource, std::int64_t amount) {
  if (resource == "cpu")
    return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  const bool is_bytes =
      resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  for (int power = 4; is_bytes && amount != 0 && power > 0; --power) {
    std::int64_t decimal = 1;
    for (int i = 0; i < power; ++i) decimal *= 1000;
    const std::int64_t binary = std::int64_t{1} << (10 * power);
    if (amount % binary == 0) return fmt::format("{}{}i", amount / binary, " KMGT"[power]);
    if (amount % decimal == 0) return fmt::format("{}{}", amount / decimal, " kMGT"[power]);
  }
  return std::to_string(amount);
}

Resources ReadResources(const json::value& list) {
  Resources resources;
  for (const auto& [name, quantity] : AsObject(list)) {
    if (const auto amount = ReadAmount(name, quantity); amount.ok())
      resources.emplace(name, *amount);
  }
  return resources;
}

Resources ReadPodRequests(const json::value& pod) {
  const json::value& spec = At(pod, {"spec"});
  const json::value& status = At(pod, {"status"});
  // Before 1.33, a field of the status says it.
  const bool is_infeasible =
      At(FindCondition(pod, "PodResizePending"), {"reason"}) == "Infeasible" ||
      At(status, {"resize"}) == "Infeasible";
  Peak<Amounts> containers;
  for (const json::value& container : AsArray(At(spec, {"initContainers"})))
    containers.Add(
        RoleOfInitContainer(container),
        CountedRequestsOf(container, At(status, {"initContainerStatuses"}), is_infeasible));
  for (const json::value& container : AsArray(At(spec, {"containers"})))
    containers.Add(Role::kApp,
                   CountedRequestsOf(container, At(status, {"containerStatuses"}), is_infeasible));
  Amounts total = containers.Get();
  total.RaiseTo(ReadResources(At(spec, {"resources", "requests"})));
  Resources peak = std::move(total += ReadResources(At(spec, {"overhead"})));
  std::erase_if(peak, [](const auto& entry) {
    return entry.second == 0 || entry.first.starts_with("amd.com/gpu") ||
           entry.first.starts_with("amvgpu.io/");
  });
  return peak;
}

ResourceList ResourceListOfPod(const Resources& requests) {
  ResourceList list = ToResourceList(requests, 0);
  list.amounts.back() = 1;
  return list;
}

ResourceList ResourceListOfNode(const Resources& allocatable) {
  return ToResourceList(allocatable, kBoundless);
}

}  // namespace amvgpu
