// Judges what amvgpu-probe has measured. A check passes only on a measurement that shows it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/object_key.h"
#include "model/units.h"

namespace amvgpu::console {

// What one trial has printed: lines of a name and a value.
struct ProbePart {
  StringMap values;
  std::vector<std::string> queues;  // the CUs in each queue's mask

  const std::string& operator[](const char* name) const { return ValueOf(values, name); }
  std::optional<std::int64_t> Number(const char* name) const;
};
using ProbeParts = std::map<std::string, ProbePart>;  // by name

ProbeParts ReadProbeLog(const std::string& log);
// Empty if the log lacks it.
const ProbePart& PartOf(const ProbeParts& parts, const std::string& name);

// What the probe's pod was granted, and on what.
struct ProbedSlice {
  MiB memory;
  MiB beyond_cap;      // 0 where no dmem cap applies
  std::string no_cap;  // why
  Cus cus;
  Cus device_cus;
  int cus_per_wgp = 1;
  int cu_unit = 1;
};

struct ProbeCheck {
  enum class Verdict { kPass, kFail, kUnknown };

  std::string name;
  std::string expected;
  std::string measured;  // empty if nothing was
  Verdict verdict = Verdict::kUnknown;
  std::string reason;
  std::string fix;       // only if there is a particular one
  bool is_limit = true;  // otherwise no limit depends on it, and a failure is only a warning
};

// Always all checks, also for the probe of 0.2.0, which has trials for only three.
std::vector<ProbeCheck> CheckProbe(const ProbedSlice& slice, const ProbeParts& parts);

}  // namespace amvgpu::console
