// Kueue's arithmetic for one resource of one flavor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "api/queues.h"

namespace amvgpu {

// What a cohort's queues lend each other. A queue without a cohort has pools of its own.
struct Pool {
  std::int64_t size = 0;
  std::int64_t free = 0;      // below 0 when quotas were lowered, or victims are still stopping
  std::int64_t withheld = 0;  // from borrowers, for the heads of StrictFIFO queues
};

// How a pod's cost is found. All but the first two are about GPUs.
enum class Measure : std::uint8_t {
  kRequest,
  kPods,
  kSlots,
  kCores,
  kMemory,
  kMemoryShare,
  kCuShare
};

struct Account {
  std::string flavor;
  std::string resource;
  Measure measure;
  Quota quota;
  Pool* pool;
  std::int64_t usage = 0;
  std::int64_t staying = 0;  // the usage of pods that are not leaving

  bool is_gpu() const { return measure >= Measure::kSlots; }
  std::int64_t kept() const { return quota.nominal - quota.lending_limit.value_or(quota.nominal); }

  void Add(std::int64_t amount, bool stays) {
    pool->free += std::max<std::int64_t>(0, usage - kept()) -
                  std::max<std::int64_t>(0, usage + amount - kept());
    usage += amount;
    if (stays) staying += amount;
  }

  std::int64_t Available() const {
    const std::int64_t own = std::max<std::int64_t>(0, kept() - usage);
    const std::int64_t reach = std::min(own + pool->free - pool->withheld, Ceiling() - usage);
    return std::max({reach, std::min(own + pool->free, quota.nominal - usage), std::int64_t{0}});
  }

  // The most that it could have if the whole cohort were idle.
  std::int64_t Ceiling() const {
    return std::min(kept() + pool->size, quota.borrowing_limit
                                             ? quota.nominal + *quota.borrowing_limit
                                             : kept() + pool->size);
  }

  bool Borrows(std::int64_t more = 0) const { return staying + more > quota.nominal; }
};

struct Charge {
  Account* account;
  std::int64_t amount;
};

}  // namespace amvgpu
