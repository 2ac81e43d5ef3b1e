// Total and used memory come from sysfs, not from an ioctl.
#pragma once

namespace amvgpu::hook {

// A descriptor for the slice's version of the file that openat would open with these arguments, or
// -1 if the file is not one of those.
int OpenSliceView(int folder, const char* path, int flags);

}  // namespace amvgpu::hook
