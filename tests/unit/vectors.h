// tests/vectors/hami.json holds inputs with the answers that HAMi's own code gives.
#pragma once

#include "api/cluster_objects.h"
#include "tests/unit/support.h"

namespace amvgpu {

// Fails the test if there are none.
json::array HamiVectors(const char* group);

// Unbound, in namespace "team".
Pod PodOfVector(const json::value& spec);
ResourceQuota QuotaOfVector(const json::value& vector);

// Ready, with a slot for each that its cards have and no other limit.
ClusterNode NodeWith(const std::string& name, const std::vector<Gpu>& gpus);

}  // namespace amvgpu
