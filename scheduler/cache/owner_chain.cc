#include "scheduler/cache/owner_chain.h"

#include <algorithm>
#include <utility>

namespace amvgpu {

bool ReadsOwnerKind(const Settings& settings, const std::string& kind) {
  if (const OwnerKind* const known = FindOwnerKind(kind))
    return known->pods != OwnerKind::Pods::kIndirect || settings.serves_kueue;
  return std::ranges::any_of(settings.owner_kinds,
                             [&](const FurtherOwnerKind& it) { return it.Name() == kind; });
}

OwnerChain TraceOwners(const Catalog& catalog, const Settings& settings, const std::string& ns,
                       const OwnerInfo& pod) {
  constexpr int kLongestChain = 8;
  OwnerChain chain{pod.options};
  OwnerName name = pod.owner;
  OwnerName top = pod.top_owner;
  bool gang_may_grow = true;
  for (int depth = 0; depth < kLongestChain; ++depth) {
    if (name.kind.empty() || name.kind == "Pod" || name == top) name = std::exchange(top, {});
    if (name.kind.empty()) break;
    const ObjectKey key{name.kind, ns, name.name};
    const Owner* const owner = Find(catalog.owners, key);
    if (owner == nullptr) {
      if (!settings.is_plan)
        (ReadsOwnerKind(settings, name.kind) ? chain.late : chain.unread) = name;
      break;
    }
    chain.options.Inherit(owner->options);
    // Jobs that it makes only once its other pods run must not be waited for.
    gang_may_grow = gang_may_grow && !(owner->has_later_jobs && chain.gang.kind == "Job");
    const bool is_asked_for = chain.options.gang.value_or(false) && owner->pods > 0 && depth == 0;
    if (gang_may_grow && (IsGangKind(name.kind) || is_asked_for)) {
      chain.gang = key;
      chain.created = IsGangKind(name.kind) ? owner->created : 0;
      if (owner->pods > 0 || chain.sized_by == nullptr) chain.sized_by = owner;
    }
    name = owner->parent;
  }
  return chain;
}

}  // namespace amvgpu
