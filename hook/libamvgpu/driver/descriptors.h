// Memory also goes back with no ioctl: when the last descriptor of a DRM file or a dma-buf closes.
#pragma once

#include "hook/libamvgpu/process.h"

namespace amvgpu::hook {

// The space of the handles in the DRM file of `fd`, which its duplicates share. With `will_add`,
// the file's buffers are refunded when it closes. The process's mutex must not be held.
int HandleSpaceOf(Process& process, int fd, bool will_add);

// Before `fd` is closed, and after it has been duplicated. Neither takes a lock for a descriptor
// that holds no GPU memory.
void ForgetDescriptor(Process& process, int fd);
void NoteDuplicate(Process& process, int fd, int copy);

// close_range and raw system calls close descriptors without passing through the hook.
void ForgetClosedDescriptors(Process& process);

}  // namespace amvgpu::hook
