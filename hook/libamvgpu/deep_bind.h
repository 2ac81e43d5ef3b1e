#pragma once

namespace amvgpu::hook {

// Whether the library at `path` is part of ROCm or links to it directly. With RTLD_DEEPBIND such
// a library would bind the runtime straight to libc's ioctl, past the hook.
bool BringsInRocm(const char* path);

}  // namespace amvgpu::hook
