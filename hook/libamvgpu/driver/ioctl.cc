#include "hook/libamvgpu/driver/ioctl.h"

#include <drm/amdgpu_drm.h>
#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "hook/libamvgpu/driver/following.h"

namespace amvgpu::hook {
namespace {

using Handler = int (*)(Process&, const Call&);

int PassOn(Process& /*process*/, const Call& call) { return call.Forward(); }

// Requests match by type and number: their sizes vary between kernels, and for SVM between calls.
constexpr unsigned Code(unsigned long request) { return request & 0xffff; }

Handler HandlerFor(unsigned long request) {
  const auto if_at_least = [request](size_t bytes, Handler handler) {
    return _IOC_SIZE(request) >= bytes ? handler : nullptr;
  };
  switch (Code(request)) {
    case Code(AMDKFD_IOC_ACQUIRE_VM):  // so that malformed limits stop the runtime at its start
      return if_at_least(sizeof(kfd_ioctl_acquire_vm_args), PassOn);
    case Code(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      return if_at_least(sizeof(kfd_ioctl_alloc_memory_of_gpu_args), AllocateKfdMemory);
    case Code(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
      return if_at_least(sizeof(kfd_ioctl_free_memory_of_gpu_args), FreeKfdMemory);
    case Code(AMDKFD_IOWR(KfdExportRequest::kNumber, KfdExportRequest)):
      return if_at_least(sizeof(KfdExportRequest), ExportKfdMemory);
    case Code(AMDKFD_IOWR(IpcExportRequest::kNumber, IpcExportRequest)):
      return if_at_least(sizeof(IpcExportRequest), ExportByToken);
    case Code(AMDKFD_IOWR(IpcImportRequest::kNumber, IpcImportRequest)):
      return if_at_least(sizeof(IpcImportRequest), ImportByToken);
    case Code(AMDKFD_IOC_IMPORT_DMABUF):
      return if_at_least(sizeof(kfd_ioctl_import_dmabuf_args), ImportKfdMemory);
    case Code(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
      return if_at_least(sizeof(kfd_ioctl_set_scratch_backing_va_args), NoteScratchAddress);
    case Code(AMDKFD_IOC_AVAILABLE_MEMORY):
      return if_at_least(sizeof(kfd_ioctl_get_available_memory_args), ReportAvailableMemory);
    case Code(AMDKFD_IOC_SET_XNACK_MODE):
      return if_at_least(sizeof(kfd_ioctl_set_xnack_mode_args), NoteXnackMode);
    case Code(AMDKFD_IOC_SVM):
      return if_at_least(sizeof(kfd_ioctl_svm_args), PlaceManagedMemory);
    case Code(AMDKFD_IOC_CREATE_QUEUE):
      return if_at_least(offsetof(kfd_ioctl_create_queue_args, eop_buffer_address), CreateQueue);
    case Code(AMDKFD_IOC_UPDATE_QUEUE):
      return if_at_least(sizeof(kfd_ioctl_update_queue_args), UpdateQueue);
    case Code(AMDKFD_IOC_DESTROY_QUEUE):
      return if_at_least(sizeof(kfd_ioctl_destroy_queue_args), DestroyQueue);
    case Code(AMDKFD_IOC_SET_CU_MASK):
      return if_at_least(sizeof(kfd_ioctl_set_cu_mask_args), SetCuMask);
    case Code(DRM_IOCTL_AMDGPU_GEM_CREATE):
      return if_at_least(sizeof(drm_amdgpu_gem_create), CreateGemBuffer);
    case Code(DRM_IOCTL_GEM_CLOSE):
      return if_at_least(sizeof(drm_gem_close), CloseGemBuffer);
    case Code(DRM_IOCTL_PRIME_HANDLE_TO_FD):
      return if_at_least(sizeof(drm_prime_handle), ExportGemBuffer);
    case Code(DRM_IOCTL_PRIME_FD_TO_HANDLE):
      return if_at_least(sizeof(drm_prime_handle), ImportGemBuffer);
    case Code(DRM_IOCTL_AMDGPU_INFO):
      return if_at_least(sizeof(drm_amdgpu_info), ReportDrmMemory);
    default:
      return nullptr;
  }
}

}  // namespace

[[gnu::hot]] int Intercept(const Call& call) {
  const Handler handler = HandlerFor(call.request);
  if (handler == nullptr) return call.Forward();
  if (Process* const process = Process::Get()) {
    const CallUnderLimits under_limits(*process);
    return handler(*process, call);
  }
  // Other DRM drivers reuse amdgpu's numbers, and are none of our business.
  return _IOC_TYPE(call.request) == AMDKFD_IOCTL_BASE || IsAmdgpu(call.fd) ? -EPERM
                                                                           : call.Forward();
}

}  // namespace amvgpu::hook
