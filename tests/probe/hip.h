// The HIP functions that the probe calls. Runtime-only ROCm packages ship no HIP headers.
#pragma once

#include <cstddef>
#include <cstdint>

using HipError = int;
using HipHandle = void*;

struct HipChannelFormat {
  int x, y, z, w, kind;
};
struct HipExtent {
  size_t width, height, depth;
};
struct HipAllocationProperties {
  int type, handle_type, location_type, location_id;
  char rest[48];
};
struct HipAccess {
  int location_type, location_id, flags;
};
struct HipDeviceProperties {
  char before[288];
  size_t total_memory;
  char after[4096];
};

extern "C" {
const char* hipGetErrorName(HipError);
HipError hipGetDeviceCount(int*);
HipError hipSetDevice(int);
HipError hipGetDevice(int*);
HipError hipDeviceReset();
HipError hipGetDevicePropertiesR0600(HipDeviceProperties*, int);
HipError hipDeviceGetAttribute(int*, int, int);
HipError hipMemGetInfo(size_t*, size_t*);
HipError hipMalloc(void**, size_t);
HipError hipFree(void*);
HipError hipHostMalloc(void**, size_t, unsigned);
HipError hipExtMallocWithFlags(void**, size_t, unsigned);
HipError hipMallocPitch(void**, size_t*, size_t, size_t);
HipError hipMalloc3D(void*, HipExtent);
HipError hipMallocArray(HipHandle*, const HipChannelFormat*, size_t, size_t, unsigned);
HipError hipMallocManaged(void**, size_t, unsigned);
HipError hipMemPrefetchAsync(const void*, size_t, int, HipHandle);
HipError hipStreamCreate(HipHandle*);
HipError hipStreamCreateWithPriority(HipHandle*, unsigned, int);
HipError hipExtStreamCreateWithCUMask(HipHandle*, std::uint32_t, const std::uint32_t*);
HipError hipStreamSynchronize(HipHandle);
HipError hipMallocAsync(void**, size_t, HipHandle);
HipError hipDeviceGetDefaultMemPool(HipHandle*, int);
HipError hipMallocFromPoolAsync(void**, size_t, HipHandle, HipHandle);
HipError hipMemCreate(HipHandle*, size_t, const HipAllocationProperties*, std::uint64_t);
HipError hipMemRelease(HipHandle);
HipError hipMemAddressReserve(void**, size_t, size_t, void*, std::uint64_t);
HipError hipMemMap(void*, size_t, size_t, HipHandle, std::uint64_t);
HipError hipMemSetAccess(void*, size_t, const HipAccess*, size_t);
HipError hipMemUnmap(void*, size_t);
}
