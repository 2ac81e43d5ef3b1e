// KFD and DRM, with no ROCm library in between. What is allocated lasts until the process ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "probe/slice.h"

namespace probe {

// A call through libc passes the hook, as libdrm's and ROCr's do. A raw system call does not.
enum class Route { kLibc, kRaw };

// Each call throws an Obstacle if it fails for another reason than a lack of memory.
class Driver {
 public:
  Driver(const Slice& slice, Route route);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  std::string KfdVersion() const;
  std::string DrmVersion() const;

  // Comes before AllocateInKfd, and only in a process that does not use HIP.
  void AcquireVm() const;
  // A handle, or nothing if the memory is refused.
  std::optional<std::uint64_t> AllocateInKfd(std::uint64_t mib) const;
  void FreeInKfd(std::uint64_t handle) const;
  // Exports the buffer, imports it into DRM, and closes the dma-buf.
  void ShareWithDrm(std::uint64_t handle) const;
  // False if the memory is refused.
  bool AllocateInDrm(std::uint64_t mib) const;

  // The MiB that KFD would still give to anybody. Older kernels than 6.0 do not say.
  std::optional<std::uint64_t> FreeOnDevice() const;

  template <typename Answer>
  Answer Query(std::uint32_t query) const {
    Answer answer{};
    Query(query, &answer, sizeof answer);
    return answer;
  }

 private:
  void Query(std::uint32_t query, void* answer, std::uint32_t size) const;
  // 0 or an errno.
  int Call(int fd, unsigned long request, void* arguments) const;

  Route route_;
  std::uint32_t gpu_id_;
  int kfd_;
  int drm_;
};

}  // namespace probe
