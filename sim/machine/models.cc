#include "sim/machine/models.h"

namespace amvgpu::sim {

std::span<const Model> Models() {
  // clang-format off
  static constexpr Model kModels[] = {
    // name        board                      device  rev   gfx     family chip CUs XCCs SEs queues MiB  carve-out
    {"mi210",      "Instinct MI210",          0x740f, 0x02, 90010,  141, 0x3d, 104, 1,  8,  24,  65520,  0},
    {"mi300x",     "AMD Instinct MI300X OAM", 0x74a1, 0x00, 90402,  141, 0x47, 304, 8,  4,  24,  196592, 0},
    {"mi300x-vf",  "AMD Instinct MI300X VF",  0x74b5, 0x00, 90402,  141, 0x47, 304, 8,  4,  24,  196288, 0},
    {"mi355x",     "AMD Instinct MI355 OAM",  0x75a3, 0x00, 90500,  141, 0x50, 256, 8,  4,  24,  294896, 0},
    {"mi455x",     "AMD Instinct MI455X",     0x75c1, 0x00, 120500, 152, 0x50, 256, 8,  2,  24,  442352, 0},
    {"rx7900xtx",  "",                        0x744c, 0xc8, 110000, 145, 0x01, 96,  1,  6,  8,   24560,  0},
    {"rx9070xt",   "",                        0x7550, 0xc0, 120001, 152, 0x51, 64,  1,  4,  4,   16304,  0},
    {"strix-halo", "",                        0x1586, 0xc1, 110501, 150, 0xc1, 40,  1,  2,  8,   110592, 512},
  };
  // clang-format on
  return kModels;
}

}  // namespace amvgpu::sim
