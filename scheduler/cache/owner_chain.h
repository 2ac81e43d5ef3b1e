// What a pod's owners say about it.
#pragma once

#include <string>

#include "api/settings.h"
#include "scheduler/quota/catalog.h"

namespace amvgpu {

struct OwnerChain {
  WorkloadOptions options;  // the pod's own, overridden by each owner's
  ObjectKey gang;           // the owner whose pods could start together; no kind if there is none
  const Owner* sized_by = nullptr;
  Time created = 0;
  OwnerName late;    // an owner that the watch has not brought yet
  OwnerName unread;  // an owner of a kind that we do not read
};

OwnerChain TraceOwners(const Catalog& catalog, const Settings& settings, const std::string& ns,
                       const OwnerInfo& pod);

// Whether the coordinator watches owners of this kind.
bool ReadsOwnerKind(const Settings& settings, const std::string& kind);

}  // namespace amvgpu
