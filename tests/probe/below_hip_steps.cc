// Steps that use the HSA runtime and libdrm directly.
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tests/probe/steps.h"

namespace amvgpu::probe {
namespace {

amdgpu_device_handle drm_device = nullptr;
amdgpu_bo_handle drm_buffer = nullptr;

std::string HsaResult(hsa_status_t status) {
  if (status == HSA_STATUS_SUCCESS) return "ok";
  return status == HSA_STATUS_ERROR_OUT_OF_RESOURCES ? "OUT_OF_RESOURCES" : std::to_string(status);
}

std::string DrmResult(int result) { return result == 0 ? "ok" : strerrorname_np(-result); }

hsa_agent_t FirstGpu() {
  hsa_init();
  hsa_agent_t gpu{};
  hsa_iterate_agents(
      [](hsa_agent_t agent, void* found) {
        hsa_device_type_t type{};
        hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
        *static_cast<hsa_agent_t*>(found) = agent;
        return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
      },
      &gpu);
  return gpu;
}

std::string AllocateFromHsaPool(size_t mib) {
  hsa_amd_memory_pool_t pool{};
  hsa_amd_agent_iterate_memory_pools(
      FirstGpu(),
      [](hsa_amd_memory_pool_t first, void* found) {
        *static_cast<hsa_amd_memory_pool_t*>(found) = first;
        return HSA_STATUS_INFO_BREAK;
      },
      &pool);
  void* memory = nullptr;
  return HsaResult(hsa_amd_memory_pool_allocate(pool, Bytes(mib), 0, &memory));
}

// Dispatches a kernel that needs this much private memory in every lane of every CU.
std::string DispatchWithScratch(size_t bytes_per_lane) {
  static std::atomic<hsa_status_t> queue_error = HSA_STATUS_SUCCESS;
  hsa_queue_t* queue = nullptr;
  const hsa_status_t created = hsa_queue_create(
      FirstGpu(), 64, HSA_QUEUE_TYPE_MULTI,
      [](hsa_status_t error, hsa_queue_t*, void*) { queue_error = error; }, nullptr, 0, 0, &queue);
  if (created != HSA_STATUS_SUCCESS) return HsaResult(created);
  hsa_signal_t done{};
  hsa_signal_create(1, 0, nullptr, &done);
  auto& packet = *static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address);
  packet.setup = packet.workgroup_size_y = packet.workgroup_size_z = 1;
  packet.grid_size_y = packet.grid_size_z = 1;
  packet.workgroup_size_x = 256;
  packet.grid_size_x = 1 << 24;
  packet.private_segment_size = static_cast<std::uint32_t>(bytes_per_lane);
  packet.completion_signal = done;
  __atomic_store_n(&packet.header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(
      queue->doorbell_signal,
      static_cast<hsa_signal_value_t>(hsa_queue_add_write_index_screlease(queue, 1)));
  while (queue_error == HSA_STATUS_SUCCESS && hsa_signal_load_scacquire(done) != 0) usleep(1000);
  return HsaResult(queue_error);
}

int OpenDrmDevice() {
  if (drm_device != nullptr) return 0;
  const char* const node = std::getenv("DRM_NODE");
  const int fd = open(node != nullptr ? node : "/dev/dri/renderD128", O_RDWR);
  if (fd < 0) return -errno;
  std::uint32_t version = 0;
  const int result = amdgpu_device_initialize(fd, &version, &version, &drm_device);
  close(fd);
  return result;
}

std::string AllocateDrmBuffer(size_t mib) {
  amdgpu_bo_alloc_request request{Bytes(mib), 4096, AMDGPU_GEM_DOMAIN_VRAM, 0};
  const int result = OpenDrmDevice();
  return DrmResult(result != 0 ? result : amdgpu_bo_alloc(drm_device, &request, &drm_buffer));
}

std::string QueryDrmHeap(size_t /*unused*/) {
  amdgpu_heap_info heap{};
  int result = OpenDrmDevice();
  if (result == 0) result = amdgpu_query_heap_info(drm_device, AMDGPU_GEM_DOMAIN_VRAM, 0, &heap);
  if (result != 0) return DrmResult(result);
  return std::to_string(heap.heap_usage >> 20) + "/" + std::to_string(heap.heap_size >> 20);
}

}  // namespace

Steps BelowHipSteps() {
  return {
      {"hsa", AllocateFromHsaPool},
      {"scratch", DispatchWithScratch},
      {"gem", AllocateDrmBuffer},
      {"gem-heap", QueryDrmHeap},
      {"gem-free", [](size_t) { return DrmResult(amdgpu_bo_free(drm_buffer)); }},
      {"gem-close", [](size_t) { return DrmResult(close(amdgpu_device_get_fd(drm_device))); }},
  };
}

}  // namespace amvgpu::probe
