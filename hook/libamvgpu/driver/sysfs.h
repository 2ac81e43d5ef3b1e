// Total and used memory come from sysfs, not from an ioctl.
#pragma once

namespace amvgpu::hook {

// A descriptor for the slice's version of the file at `path`, or -1 if the file is not one of
// those.
int OpenSliceView(const char* path);

}  // namespace amvgpu::hook
