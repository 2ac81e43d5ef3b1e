#include "probe/driver.h"

#include <drm/amdgpu_drm.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "probe/report.h"

namespace probe {
namespace {

// Newer than Debian 12's kernel headers.
struct ExportArguments {
  __u64 handle;
  __u32 flags;
  __s32 fd;
};
constexpr unsigned long kExportDmaBuf = AMDKFD_IOWR(0x24, ExportArguments);

void CheckErrno(int error, const std::string& what) {
  if (error != 0) throw Obstacle(what + " fails: " + std::strerror(error));
}

int OpenDevice(const std::string& path) {
  const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
  CheckErrno(fd < 0 ? errno : 0, "opening " + path);
  return fd;
}

}  // namespace

Driver::Driver(const Slice& slice, Route route)
    : route_(route),
      gpu_id_(slice.gpu_id),
      kfd_(OpenDevice("/dev/kfd")),
      drm_(OpenDevice("/dev/dri/renderD" + std::to_string(slice.render_minor))) {}

int Driver::Call(int fd, unsigned long request, void* arguments) const {
  while ((route_ == Route::kRaw ? syscall(SYS_ioctl, fd, request, arguments)
                                : ioctl(fd, request, arguments)) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

std::string Driver::KfdVersion() const {
  kfd_ioctl_get_version_args version{};
  CheckErrno(Call(kfd_, AMDKFD_IOC_GET_VERSION, &version), "KFD's GET_VERSION");
  return std::to_string(version.major_version) + "." + std::to_string(version.minor_version);
}

std::string Driver::DrmVersion() const {
  drm_version version{};
  CheckErrno(Call(drm_, DRM_IOCTL_VERSION, &version), "DRM's VERSION");
  return std::to_string(version.version_major) + "." + std::to_string(version.version_minor);
}

void Driver::AcquireVm() const {
  kfd_ioctl_acquire_vm_args vm{.drm_fd = static_cast<__u32>(drm_), .gpu_id = gpu_id_};
  CheckErrno(Call(kfd_, AMDKFD_IOC_ACQUIRE_VM, &vm), "ACQUIRE_VM");
}

std::optional<std::uint64_t> Driver::AllocateInKfd(std::uint64_t mib) const {
  // The GPU shares the process's addresses, so KFD wants a range that nothing else has.
  void* const range =
      mmap(nullptr, mib * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CheckErrno(range == MAP_FAILED ? errno : 0, "mmap");
  kfd_ioctl_alloc_memory_of_gpu_args buffer{
      .va_addr = reinterpret_cast<__u64>(range),
      .size = mib * kMiB,
      .gpu_id = gpu_id_,
      .flags = static_cast<__u32>(KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE)};
  const int error = Call(kfd_, AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &buffer);
  if (error == ENOMEM) return std::nullopt;
  CheckErrno(error, "ALLOC_MEMORY_OF_GPU");
  return buffer.handle;
}

void Driver::FreeInKfd(std::uint64_t handle) const {
  kfd_ioctl_free_memory_of_gpu_args buffer{.handle = handle};
  CheckErrno(Call(kfd_, AMDKFD_IOC_FREE_MEMORY_OF_GPU, &buffer), "FREE_MEMORY_OF_GPU");
}

void Driver::ShareWithDrm(std::uint64_t handle) const {
  ExportArguments exported{.handle = handle};
  CheckErrno(Call(kfd_, kExportDmaBuf, &exported), "EXPORT_DMABUF");
  drm_prime_handle imported{.fd = exported.fd};
  CheckErrno(Call(drm_, DRM_IOCTL_PRIME_FD_TO_HANDLE, &imported), "PRIME_FD_TO_HANDLE");
  close(exported.fd);
}

bool Driver::AllocateInDrm(std::uint64_t mib) const {
  drm_amdgpu_gem_create buffer{
      .in = {.bo_size = mib * kMiB, .alignment = 4096, .domains = AMDGPU_GEM_DOMAIN_VRAM}};
  const int error = Call(drm_, DRM_IOCTL_AMDGPU_GEM_CREATE, &buffer);
  if (error == ENOMEM) return false;
  CheckErrno(error, "GEM_CREATE");
  return true;
}

std::optional<std::uint64_t> Driver::FreeOnDevice() const {
  kfd_ioctl_get_available_memory_args memory{.gpu_id = gpu_id_};
  if (syscall(SYS_ioctl, kfd_, AMDKFD_IOC_AVAILABLE_MEMORY, &memory) != 0) return std::nullopt;
  return memory.available / kMiB;
}

void Driver::Query(std::uint32_t query, void* answer, std::uint32_t size) const {
  drm_amdgpu_info request{
      .return_pointer = reinterpret_cast<__u64>(answer), .return_size = size, .query = query};
  CheckErrno(Call(drm_, DRM_IOCTL_AMDGPU_INFO, &request), "DRM's query " + std::to_string(query));
}

}  // namespace probe
