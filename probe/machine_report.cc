#include <sys/utsname.h>

#include "probe/driver.h"
#include "probe/report.h"
#include "probe/trials.h"

namespace probe {

void ReportMachine(const Sizes& /*sizes*/) {
  utsname system{};
  uname(&system);
  Say("kernel", system.release);
  // Only AMD's packaged driver states one.
  if (const std::string version = ReadText("/sys/module/amdgpu/version"); !version.empty())
    Say("amdgpu", version);
  const Slice slice = ReadSlice();
  Say("gfx", slice.Property("gfx_target_version"));
  Say("firmware", slice.Property("fw_version"));
  const Driver driver(slice, Route::kRaw);
  Say("kfd", driver.KfdVersion());
  Say("drm", driver.DrmVersion());
}

}  // namespace probe
