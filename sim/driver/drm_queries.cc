// AMDGPU_INFO. Every answer is about the whole card, also through a partition's node.
#include <drm/amdgpu_drm.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "sim/driver/drm.h"

namespace amvgpu::sim {
namespace {

// These two have grown since Debian 12's headers.
struct DeviceAnswer {
  drm_amdgpu_info_device base;
  __u64 min_engine_clock;
  __u64 min_memory_clock;
  __u32 vector_cache_kib;
  __u32 scalar_caches_per_pair;
  __u32 scalar_cache_kib;
  __u32 instruction_cache_kib;
  __u32 level1_cache_kib;
  __u32 level2_cache_kib;
};

struct EngineAnswer {
  __u32 major;
  __u32 minor;
  __u64 capabilities;
  __u32 start_alignment;
  __u32 size_alignment;
  __u32 rings;
  __u32 discovered_version;
};

void DescribeCus(const Model& model, drm_amdgpu_info_device& device) {
  const int arrays = model.engines_per_xcc * model.arrays_per_engine();
  const int cus = model.cus / model.xccs;
  device.num_shader_engines = model.engines_per_xcc;
  device.num_shader_arrays_per_engine = model.arrays_per_engine();
  device.cu_active_number = model.cus;
  device.num_cu_per_sh = (cus + arrays - 1) / arrays;
  for (int cu = 0; cu < cus; ++cu) {
    const int engine = cu % arrays / model.arrays_per_engine();
    const int array = cu % model.arrays_per_engine();
    // The table has four rows; further engines continue in the columns that those leave free.
    device.cu_bitmap[engine % 4][array + engine / 4 * model.arrays_per_engine()] |= 1U
                                                                                    << cu / arrays;
  }
}

DeviceAnswer DescribeDevice(const Model& model) {
  DeviceAnswer answer{.min_engine_clock = 500'000,
                      .min_memory_clock = 96'000,
                      .vector_cache_kib = 32,
                      .scalar_caches_per_pair = 1,
                      .scalar_cache_kib = 16,
                      .instruction_cache_kib = 32,
                      .level1_cache_kib = 256,
                      .level2_cache_kib = 6144};
  drm_amdgpu_info_device& device = answer.base;
  device.device_id = model.device_id;
  device.pci_rev = model.revision;
  device.family = model.drm_family;
  device.external_rev = model.external_revision;
  device.ids_flags = model.is_apu() ? AMDGPU_IDS_FLAGS_FUSION : 0;
  if (model.is_virtual_function()) device.ids_flags |= 0x100;  // AMDGPU_IDS_FLAGS_MODE_VF
  DescribeCus(model, device);
  device.num_rb_pipes = model.is_instinct() ? 0 : 4 * model.engines_per_xcc;
  device.enabled_rb_pipes_mask = (1U << device.num_rb_pipes) - 1;
  device.num_hw_gfx_contexts = 8;
  device.num_tcc_blocks = 16;
  device.num_shader_visible_vgprs = 256;
  device.wave_front_size = model.has_cu_pairs() ? 32 : 64;
  device.gpu_counter_freq = 100'000;
  device.max_engine_clock = 2'100'000;
  device.max_memory_clock = 1'300'000;
  device.vram_type = model.is_instinct() ? AMDGPU_VRAM_TYPE_HBM : AMDGPU_VRAM_TYPE_GDDR6;
  device.vram_bit_width = model.is_instinct() ? 8192 : 256;
  device.virtual_address_offset = 1 << 21;
  device.virtual_address_max = 1ULL << 47;
  device.high_va_offset = 0xffff'8000'0000'0000;
  device.high_va_max = 0xffff'ffff'ffe0'0000;
  device.virtual_address_alignment = kPageBytes;
  device.gart_page_size = kPageBytes;
  device.pte_fragment_size = 2 << 20;
  return answer;
}

// All zeros for an engine that the card lacks. No video engine is simulated.
EngineAnswer DescribeEngine(const Model& model, __u32 type) {
  const __u32 major = model.gfx_version / 10000;
  const __u32 minor = model.gfx_version / 100 % 100;
  const __u32 version = major << 16 | minor << 8 | model.gfx_version % 100;
  if (type == AMDGPU_HW_IP_GFX && !model.is_instinct())
    return {major, minor, 0, 32, 32, 0b1, version};
  if (type == AMDGPU_HW_IP_COMPUTE) return {major, minor, 0, 32, 32, 0b1111, version};
  if (type != AMDGPU_HW_IP_DMA) return {};
  const __u32 copy_major = major - 5;  // SDMA 4 goes with gfx9, and so on
  return {copy_major, 0, 0, 256, 4, 0b11, copy_major << 16};
}

drm_amdgpu_info_firmware DescribeFirmware(const Model& model, __u32 type) {
  if (type == AMDGPU_INFO_FW_GFX_MEC) return {.ver = 149, .feature = 47};
  const bool draws = type == AMDGPU_INFO_FW_GFX_ME || type == AMDGPU_INFO_FW_GFX_PFP;
  if (draws && !model.is_instinct()) return {.ver = 2400, .feature = 29};
  return {};
}

drm_amdgpu_memory_info DescribeMemory(const Card& card) {
  const auto heap = [](__u64 total, __u64 usable, __u64 used) {
    return drm_amdgpu_heap_info{total, usable, used, usable * 3 / 4};
  };
  const __u64 total = card.model->is_apu() ? card.model->vram_bytes() : card.memory();
  const drm_amdgpu_heap_info vram =
      heap(total, total - kPinnedBytes - kPageTableBytes, std::min<__u64>(total, card.used()));
  const __u64 gtt = card.model->gtt_bytes();
  return {.vram = vram, .cpu_accessible_vram = vram, .gtt = heap(gtt, gtt, card.gtt_used)};
}

}  // namespace

// Queries and registers that are not known here read as zeros.
int AnswerDrmQuery(const Gpu& gpu, const Request& request) {
  constexpr __u32 kAddressConfigRegister = 0x263e;
  constexpr __u32 kMaxIndirectBuffers = 0x22;  // for one submission to each kind of engine
  const auto& query = request.As<drm_amdgpu_info>();
  const Card& card = *gpu.card;
  const drm_amdgpu_memory_info memory = DescribeMemory(card);
  union {
    char bytes[1024];
    __u32 word;
    __u64 quad;
    std::array<__u32, 10> per_engine;
    DeviceAnswer device;
    EngineAnswer engine;
    drm_amdgpu_info_firmware firmware;
    drm_amdgpu_memory_info memory;
    drm_amdgpu_info_vram_gtt sizes;
  } answer{};
  switch (query.query) {
    case AMDGPU_INFO_ACCEL_WORKING:
      answer.word = card.faults.resetting ? 0 : 1;
      break;
    case AMDGPU_INFO_FW_VERSION:
      answer.firmware = DescribeFirmware(*card.model, query.query_fw.fw_type);
      break;
    case AMDGPU_INFO_HW_IP_INFO:
      answer.engine = DescribeEngine(*card.model, query.query_hw_ip.type);
      break;
    case AMDGPU_INFO_HW_IP_COUNT:
      answer.word = DescribeEngine(*card.model, query.query_hw_ip.type).rings == 0 ? 0 : 1;
      break;
    case kMaxIndirectBuffers:
      answer.per_engine = {192, 125, 49};
      break;
    case AMDGPU_INFO_READ_MMR_REG:
      if (query.read_mmr_reg.dword_offset == kAddressConfigRegister) answer.word = 0x545;
      break;
    case AMDGPU_INFO_VRAM_USAGE:
    case AMDGPU_INFO_VIS_VRAM_USAGE:
      answer.quad = memory.vram.heap_usage;
      break;
    case AMDGPU_INFO_GTT_USAGE:
      answer.quad = memory.gtt.heap_usage;
      break;
    case AMDGPU_INFO_VRAM_GTT:
      answer.sizes = {memory.vram.usable_heap_size, memory.cpu_accessible_vram.usable_heap_size,
                      memory.gtt.usable_heap_size};
      break;
    case AMDGPU_INFO_MEMORY:
      answer.memory = memory;
      break;
    case AMDGPU_INFO_DEV_INFO:
      answer.device = DescribeDevice(*card.model);
      break;
    default:
      break;
  }
  const size_t size = std::min<size_t>(query.return_size, sizeof answer);
  if (size == 0 || query.return_pointer == 0) return -EINVAL;
  return request.caller.memory().Write(query.return_pointer, &answer, size) ? 0 : -EFAULT;
}

}  // namespace amvgpu::sim
