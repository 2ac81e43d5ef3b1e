// KFD's two memory ioctls, without kernel headers, which musl lacks.
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/ioctl.h>

struct Allocation {
  uint64_t address, size, handle, map_offset;
  uint32_t gpu_id, flags;
};

static inline struct Allocation Vram(uint32_t gpu_id, uint64_t mib) {
  return (struct Allocation){.size = mib << 20, .gpu_id = gpu_id, .flags = 1};
}

// Both return 0 or errno.
static inline int Allocate(int kfd, struct Allocation* allocation) {
  return ioctl(kfd, (int)_IOWR('K', 0x16, struct Allocation), allocation) == 0 ? 0 : errno;
}

static inline int Free(int kfd, struct Allocation* allocation) {
  return ioctl(kfd, _IOW('K', 0x17, uint64_t), &allocation->handle) == 0 ? 0 : errno;
}
