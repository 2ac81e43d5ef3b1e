#pragma once

#include <vector>

#include "kube/reflector.h"

namespace amvgpu::kube {

// `metrics` is an http::Metrics, which this folder may not include.
template <typename Metrics>
void WriteCacheMetrics(const std::vector<Reflector::State>& caches, Metrics& metrics) {
  const auto add = [&](auto value) {
    for (const Reflector::State& cache : caches) {
      if (!cache.absent) metrics.Add(static_cast<double>(value(cache)), {{"kind", cache.kind}});
    }
  };
  metrics.Gauge("amvgpu_cache_stale", "1 while the API server does not confirm this cache.");
  add([](const Reflector::State& cache) { return cache.stale; });
  metrics.Gauge("amvgpu_cache_age_seconds", "Time since the API server last confirmed it.");
  add([](const Reflector::State& cache) {
    return std::chrono::duration<double>(cache.age).count();
  });
  metrics.Counter("amvgpu_cache_lists_total", "Complete lists of this kind.");
  add([](const Reflector::State& cache) { return cache.lists; });
  metrics.Counter("amvgpu_cache_failures_total", "Pages and watches of this kind that failed.");
  add([](const Reflector::State& cache) { return cache.failures; });
}

}  // namespace amvgpu::kube
