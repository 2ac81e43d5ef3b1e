#include "hardware/starvation.h"

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr long kRunnablePerCpu = 8;
constexpr long kStalledPercent = 10;

// The digits that `text` starts with.
long LeadingNumber(std::string_view text) {
  return ParseNumber<long>(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

}  // namespace

bool ShowsStarvation(std::string_view load, std::string_view memory_pressure, long cpus) {
  // "0.50 0.40 0.30 3/512 999". The averages also count the threads that a hung GPU blocks.
  const std::vector<std::string_view> fields = Split(load, ' ');
  if (fields.size() > 3 && LeadingNumber(fields[3]) >= kRunnablePerCpu * cpus) return true;
  constexpr std::string_view kAllStalled = "full avg10=";
  const size_t at = memory_pressure.find(kAllStalled);
  return at != std::string_view::npos &&
         LeadingNumber(memory_pressure.substr(at + kAllStalled.size())) >= kStalledPercent;
}

bool IsNodeStarved() {
  const ShortageWatch shortage;
  const std::string load = ReadValue("/proc/loadavg").value_or("");
  const std::string pressure = ReadValue("/proc/pressure/memory").value_or("");
  return shortage.happened() || ShowsStarvation(load, pressure, sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace amvgpu
