// The GPU models that can be simulated.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace amvgpu::sim {

struct Model {
  std::string_view name;
  std::string_view board_name;  // PCI product_name; only Instinct boards have one
  int device_id;
  int revision;
  int gfx_version;
  int drm_family;
  int external_revision;  // with the family, tells Mesa which chip this is
  int cus;
  int xccs;
  int engines_per_xcc;
  int compute_queues;
  std::uint64_t memory_mib;
  std::uint64_t carve_out_mib;  // above 0 for an APU, whose `memory_mib` is system memory

  // From gfx10 on, waves have 32 lanes and CUs come in pairs.
  bool has_cu_pairs() const { return gfx_version >= 100000; }
  bool is_instinct() const { return !board_name.empty(); }
  bool is_apu() const { return carve_out_mib > 0; }
  std::uint64_t vram_bytes() const { return (is_apu() ? carve_out_mib : memory_mib) << 20; }
  bool is_virtual_function() const { return name.ends_with("-vf"); }
  bool has_xgmi() const { return is_instinct(); }
  bool can_sleep() const { return !is_instinct() && !is_apu(); }
  int arrays_per_engine() const { return has_cu_pairs() ? 2 : 1; }
  std::uint64_t gtt_bytes() const { return (is_apu() ? memory_mib : 262144) << 20; }
};

std::span<const Model> Models();

}  // namespace amvgpu::sim
