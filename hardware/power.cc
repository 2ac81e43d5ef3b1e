#include "hardware/power.h"

#include "base/files.h"

namespace amvgpu {

PowerState ReadPowerState(const std::string& folder) {
  constexpr std::int64_t kDriversDelayMs = 5000;
  // The kernel wakes a card when this is set to "on", which is the usual value on a server.
  if (ReadValue(folder + "/power/control") == "on") return {};
  // In "error" a resume has failed, which only a probe turns into a fault.
  const std::string status = ReadValue(folder + "/power/runtime_status").value_or("");
  PowerState state{.is_asleep = status == "suspended" || status == "suspending"};
  const bool may_sleep = state.is_asleep || ((status == "active" || status == "resuming") &&
                                             ReadValue(folder + "/power/control") == "auto");
  if (!may_sleep) return state;
  const std::int64_t delay =
      ReadNumber(folder + "/power/autosuspend_delay_ms").value_or(kDriversDelayMs);
  if (delay >= 0) state.sleeps_after = Duration(delay);
  return state;
}

}  // namespace amvgpu
