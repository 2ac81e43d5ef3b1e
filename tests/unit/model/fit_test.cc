// The fast paths of placement, held to Place.
#include <random>

#include "model/placement.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

class RandomFit {
 public:
  explicit RandomFit(unsigned seed) : random_(seed) {
    for (int i = Below(5); i > 0; --i) AddDevice();
    for (int i = 1 + Below(5) / 3; i > 0; --i)
      gpus.containers.push_back({static_cast<Role>(Below(3)), AnyRequest()});
    gpus.preferences = {.card_order = {static_cast<Preferences::Order>(Below(3))},
                        .idle_cards_only = Below(6) == 0,
                        .topology_aware = Below(3) == 0,
                        .numa_bind = Below(8) == 0,
                        .compute_sharing = Below(4) == 0,
                        .avoid_ids = {std::to_string(Below(8))}};
    if (Below(4) == 0) quota = {MiB{Below(2000)}, Percent{Below(200)}};
  }

  NodeDevices node;
  DeviceUsages usages;
  GpuRequests gpus;
  ResourceQuotaLimit quota;

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  void AddDevice() {
    const int cus = std::array{38, 84, 304}[Below(3)];
    node.devices.push_back({.id = std::to_string(node.devices.size()),
                            .slots = 1 + Below(5),
                            .memory = MiB{500 + Below(500)},
                            .cus = Cus{cus},
                            .numa_node = Below(2),
                            .healthy = Below(10) != 0,
                            .cus_per_wgp = 1 + Below(2),
                            .cu_unit = 2 << Below(3)});
    if (Below(10) == 0) node.cordoned.push_back(node.devices.back().id);
    usages.push_back(Below(3) == 0
                         ? DeviceUsage()
                         : DeviceUsage{1 + Below(2), MiB{Below(600)}, Cus{Below(cus)}, Below(2)});
  }

  Request AnyRequest() {
    Request request{.devices = 1 + Below(4) / 3};
    if (Below(4) != 0) request.memory = MiB{1 + Below(500)};
    if (Below(4) == 0) request.memory_share = Percent{1 + Below(100)};
    if (Below(4) != 0) request.cores = Percent{1 + Below(60)};
    request.shares_compute = !request.cores && Below(2) == 0;
    return request;
  }

  std::mt19937 random_;
};

TEST(FitProperty, CheckFitAndHeadroomAgreeWithPlaceAndWhatIsPlacedFits) {
  constexpr int kCases = 30'000;
  int placed = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    const RandomFit it(seed);
    const Placement placement = Place(it.gpus, it.node, it.usages, it.quota);
    ASSERT_TRUE(CheckFit(it.gpus, it.node, it.usages, it.quota) == placement.fit_error) << seed;
    if (!placement.fits()) continue;
    ++placed;
    ASSERT_TRUE(HeadroomOf(it.node, it.usages).MightTake(it.gpus.containers[0].request)) << seed;
    for (const auto& [id, usage] :
         PeakUsage(placement.allocations, it.node.devices, /*init_done=*/false)) {
      const size_t i = std::stoul(id);
      ASSERT_EQ(ShortageOn(it.node.devices[i], it.usages[i] + usage), Shortage::kNone) << seed;
    }
  }
  EXPECT_GT(placed, kCases / 10);
  EXPECT_LT(placed, kCases * 9 / 10);
}

}  // namespace
}  // namespace amvgpu
