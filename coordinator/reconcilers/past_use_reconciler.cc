#include "coordinator/reconcilers/past_use_reconciler.h"

#include <algorithm>

#include "api/past_use.h"
#include "kube/paths.h"

namespace amvgpu {

Status PastUseReconciler::Reconcile(kube::Client& client, SharedScheduler& scheduler) {
  constexpr Duration kLongestPause{30'000};
  const Settings& settings = scheduler.settings();
  if (Clock::now() < due_) return OkStatus();
  PastUse use;
  {
    const auto locked = scheduler.Lock();
    use = locked->cache().past_use();
    if (use.time == 0 || use.fractions == locked->cache().catalog().stored_past_use.fractions)
      return OkStatus();
  }
  due_ = After(std::min(kLongestPause, Duration(Time{settings.half_life_seconds} * 1000 / 4)));
  const json::object config_map = {{"metadata", json::object{{"name", kPastUseName}}},
                                   {"data", EncodePastUse(use)}};
  Status status =
      client
          .MergePatch(kube::ObjectPath({"ConfigMap", settings.own_namespace, kPastUseName}),
                      config_map, kube::Soon())
          .status();
  if (status.code() == StatusCode::kNotFound)
    status = client.Create(kube::CollectionPath("ConfigMap", settings.own_namespace), config_map,
                           kube::Soon());
  return WithContext(status, "cannot store the queues' past use");
}

}  // namespace amvgpu
