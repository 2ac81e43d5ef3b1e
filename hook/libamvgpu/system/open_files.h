// What the kernel tells about this process's descriptors.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/system/text.h"

namespace amvgpu::hook {

// A number for the file's inode, the same in every process. 0 if `fd` is not open.
std::uint64_t IdentityOf(int fd);

// 0 unless `fd` is a character device.
std::uint64_t DeviceOf(int fd);

// Whether both descriptors stand for one open file. The file of `fd` must not use signals for I/O.
bool IsDuplicate(int fd, int other);

// Another descriptor for the same open file, or -1. The same condition applies.
int FindDuplicate(int fd);

// The absolute path of what openat would open, without links. Empty if there is none.
Text ResolvePath(int folder, const char* path);

}  // namespace amvgpu::hook
