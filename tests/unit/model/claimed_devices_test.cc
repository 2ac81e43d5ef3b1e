// Placing and charging what claims ask for: selectors, constraints and numbers of CUs.
#include <random>

#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/placement.h"
#include "scheduler/cache/cost.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr const char* kBusId = "resource.kubernetes.io/pciBusID";
constexpr const char* kNumaNode = "gpu.amd.com/numaNode";

// Each card has `parts` devices. The first half of the cards is on NUMA node 0.
NodeDevices NodeOfCards(int cards, int parts = 1) {
  NodeDevices node;
  for (int i = 0; i < cards * parts; ++i)
    node.devices.push_back({.id = std::to_string(i),
                            .index = i,
                            .slots = 10,
                            .memory = MiB{1000},
                            .cus = Cus{304},
                            .type = "AMD",
                            .numa_node = i / parts * 2 / cards,
                            .healthy = true,
                            .address = fmt::format("0000:{:02x}:00.0", i / parts),
                            .cu_unit = 8});
  return node;
}

// Each request is of the claim "c", and of the container "main" unless it names "other".
StatusOr<GpuRequests> Claiming(std::vector<ClaimRequest> requests,
                               std::vector<ClaimConstraint> constraints = {},
                               const PlacementDefaults& defaults = {}) {
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].claim = "c";
    requests[i].name = fmt::format("r{}", i);
    if (requests[i].container.empty()) requests[i].container = "main";
  }
  Pod pod = MakePod("p", {Asking("main", 0), Asking("other", 0)});
  SetClaimRequests(pod, {std::move(requests), std::move(constraints)});
  return ReadGpuRequests(pod, defaults);
}

ClaimRequest SmallClaim(std::vector<std::string> selectors = {}) {
  return {.memory = MiB{100}, .cus = Cus{16}, .selectors = std::move(selectors)};
}

std::string SelectingId(int id) {
  return fmt::format("device.attributes['gpu.amd.com'].uuid == '{}'", id);
}

// The ids of the devices in the order of the requests, or the fit error.
std::string WhereClaimed(const StatusOr<GpuRequests>& gpus, const NodeDevices& node,
                         const std::vector<int>& full = {}, const ResourceQuotaLimit& quota = {}) {
  if (!gpus.ok()) return Outcome(gpus);
  DeviceUsages usages(node.devices.size());
  for (const int device : full) usages[device] = {1, MiB{1000}, Cus{304}};
  const Placement placement = Place(*gpus, node, usages, quota);
  EXPECT_TRUE(CheckFit(*gpus, node, usages, quota) == placement.fit_error);
  if (!placement.fits()) return placement.fit_error->Text();
  std::vector<std::string> ids;
  for (const Allocation& allocation : placement.allocations) {
    for (const DeviceShare& share : allocation.shares) ids.push_back(share.id);
  }
  return Join(ids, " ");
}

TEST(ClaimedDevices, SelectorsChooseTheDeviceAndAMissIsNamed) {
  EXPECT_EQ(WhereClaimed(Claiming({SmallClaim({SelectingId(1)})}), NodeOfCards(4)), "1");
  EXPECT_EQ(WhereClaimed(Claiming({SmallClaim({SelectingId(1), SelectingId(2)})}), NodeOfCards(4)),
            "4/4 CardSelectorMismatch");
}

TEST(ClaimedDevices, OneContainerNeverGetsADeviceTwiceButTwoContainersMay) {
  ClaimRequest other = SmallClaim({SelectingId(0)});
  EXPECT_EQ(WhereClaimed(Claiming({other, other}), NodeOfCards(2)),
            "1/2 CardConstraintMismatch, 1/2 CardSelectorMismatch");
  other.container = "other";
  EXPECT_EQ(WhereClaimed(Claiming({SmallClaim({SelectingId(0)}), other}), NodeOfCards(2)), "0 0");
}

TEST(ClaimedDevices, AnEarlierRequestLeavesTheDeviceThatALaterOneNeeds) {
  for (const int needed : {0, 1})
    EXPECT_EQ(
        WhereClaimed(Claiming({SmallClaim(), SmallClaim({SelectingId(needed)})}), NodeOfCards(2)),
        fmt::format("{} {}", 1 - needed, needed));
}

TEST(ClaimedDevices, ConstraintsHoldAcrossRequestsAndWithinOne) {
  const auto same_numa = Claiming({{}, {}}, {{"c", {}, kNumaNode}});
  EXPECT_EQ(WhereClaimed(same_numa, NodeOfCards(4), {3}), "1 0");
  EXPECT_THAT(WhereClaimed(same_numa, NodeOfCards(4), {0, 3}), HasSubstr("CardConstraintMismatch"));
  EXPECT_EQ(WhereClaimed(Claiming({{.count = 2}}, {{"c", {}, kBusId, true}}), NodeOfCards(2, 2)),
            "3 1");
  EXPECT_EQ(WhereClaimed(Claiming({{}, {}, {}}, {{"c", {"r0", "r2"}, kBusId}}), NodeOfCards(2, 2)),
            "3 1 2");
  EXPECT_EQ(WhereClaimed(Claiming({{}}, {{"c", {}, "gpu.amd.com/family"}}), NodeOfCards(2)),
            "2/2 CardConstraintMismatch");
}

TEST(ClaimedDevices, TheCardPolicyOrdersTheSearch) {
  const DeviceUsages usages = {{1, MiB{100}, Cus{16}}, {1, MiB{500}, Cus{16}}, {}};
  for (const auto& [policy, first] : {std::pair("binpack", "1"), std::pair("spread", "2")}) {
    const auto gpus = Claiming({SmallClaim(), SmallClaim()}, {}, {.card_policy = policy});
    const Allocations allocations = Place(gpus.value(), NodeOfCards(3), usages).allocations;
    EXPECT_EQ(allocations.at(2).shares.at(0).id, first);
    EXPECT_EQ(allocations.at(3).shares.at(0).id, "0");
  }
}

TEST(ClaimedDevices, SixtyFourPartitionsAreSearchedToTheEnd) {
  const NodeDevices node = NodeOfCards(8, 8);
  const std::vector<ClaimRequest> eight(8);
  EXPECT_EQ(WhereClaimed(Claiming(eight, {{"c", {}, kBusId}}), node, {8, 16, 24, 32, 40, 48, 56}),
            "7 6 5 4 3 2 1 0");
  EXPECT_THAT(
      WhereClaimed(Claiming(eight, {{"c", {}, kBusId, true}}), node, {0, 1, 2, 3, 4, 5, 6, 7}),
      HasSubstr("CardConstraintMismatch"));
  EXPECT_THAT(WhereClaimed(Claiming({{}, {}, {}, {}, {.count = 8}}, {{"c", {"r4"}, kBusId}}), node,
                           {0, 8, 16, 24, 32, 40, 48}),
              testing::EndsWith(" 63 62 61 60 59 58 57 56"));
  std::vector<ClaimRequest> many(32);
  many.back().selectors = {SelectingId(63)};
  EXPECT_THAT(WhereClaimed(Claiming(many), node), testing::EndsWith(" 63"));
}

TEST(ClaimedDevices, ASearchThatReachesItsLimitSaysSo) {
  // No card has nine partitions, and that shows only after the eight requests before have chosen.
  std::vector<ClaimRequest> requests(10);
  requests[8].count = 4;
  requests[9].count = 5;
  EXPECT_THAT(WhereClaimed(Claiming(requests, {{"c", {"r8", "r9"}, kBusId}}), NodeOfCards(8, 8)),
              HasSubstr("took too long"));
}

TEST(ClaimedDevices, DevicesAreKeptOnlyWhileTheyMeetSelectorsAndConstraints) {
  const GpuRequests gpus =
      Claiming({SmallClaim({"device.attributes['gpu.amd.com'].type == 'amdgpu'"}), SmallClaim()},
               {{"c", {}, kNumaNode}})
          .value();
  NodeDevices node = NodeOfCards(4);
  const Allocations allocations = Place(gpus, node, DeviceUsages(4)).allocations;
  EXPECT_TRUE(MayKeep(gpus, node, allocations));
  node.devices[3].numa_node = 0;
  EXPECT_FALSE(MayKeep(gpus, node, allocations));
  node = NodeOfCards(4);
  node.devices[3].mode = "cpx";
  EXPECT_FALSE(MayKeep(gpus, node, allocations));
}

TEST(ClaimedDevices, WhatCannotBeServedIsRefusedByName) {
  const std::vector<std::pair<StatusOr<GpuRequests>, std::string>> cases = {
      {Claiming({{.count = 0}}), "request \"r0\" of claim \"c\": count must be from 1 to 64"},
      {Claiming({{.memory = MiB{0}}}), "memory must be from 1"},
      {Claiming({{.cus = Cus{-8}}}), "computeUnits must be from 1"},
      {Claiming({{.cores = Percent{101}}}), "from 1 to 100"},
      {Claiming({SmallClaim({"device.x"})}), "device has no field \"x\""},
      {Claiming({SmallClaim(std::vector<std::string>(65, "true"))}), "more than 64 selectors"},
      {Claiming(std::vector(22, SmallClaim(std::vector(64, SelectingId(0))))),
       "more than 4096 terms"},
      {Claiming({{.count = 64}, {}}), "container main asks for more than 64"},
      {Claiming({{.count = 64}, {.count = 64}, {}}), "more than 128 devices"},
      {Claiming({{}}, std::vector<ClaimConstraint>(33, {"c", {}, kBusId})),
       "more than 32 constraints"},
      {Claiming({{}}, {{"c", {}, "gpu.amd.com/rack"}}),
       "no device has the attribute \"gpu.amd.com/rack\""},
      {Claiming({{}}, {{"c", {}, "numaNode"}}), "put gpu.amd.com/ before it"},
      {Claiming({{}}, {{"c", {"r7"}, kBusId}}), "no request \"r7\""}};
  for (const auto& [gpus, refusal] : cases) EXPECT_THAT(Outcome(gpus), HasSubstr(refusal));
}

TEST(ClaimedCus, RoundUpToWgpsAndTheMaskUnitButAreNeverCutToFit) {
  const Device card{.cus = Cus{84}, .cus_per_wgp = 2, .cu_unit = 4};
  for (const auto& [asked, booked] : std::map<int, int>{{1, 4}, {13, 16}, {84, 84}, {85, 85}})
    EXPECT_EQ(Request{.cus = Cus{asked}}.CusOn(card).count, booked);
  EXPECT_EQ(WhereClaimed(Claiming({{.cus = Cus{305}}}), NodeOfCards(1)),
            "1/1 CardInsufficientCore");
  const Headroom room = HeadroomOf(NodeOfCards(1), {{1, MiB{1}, Cus{288}}});
  EXPECT_TRUE(room.MightTake({.cus = Cus{16}}));
  EXPECT_FALSE(room.MightTake({.cus = Cus{17}}));
}

TEST(ClaimedCus, AreChargedAsTheirShareOfTheDevice) {
  const NodeDevices node = NodeOfCards(1);
  const PodRequirements requirements{.gpus = Claiming({{.cus = Cus{38}}}).value(), .slots = 1};
  const Allocations allocations = Place(requirements.gpus, node, {{}}).allocations;
  EXPECT_EQ(FootprintOf(requirements, allocations, node.devices, false).use.cores.count, 13);
  EXPECT_EQ(WhereClaimed(requirements.gpus, node, {}, {.cores = Percent{13}}), "0");
  EXPECT_EQ(WhereClaimed(requirements.gpus, node, {}, {.cores = Percent{12}}),
            "1/1 ResourceQuotaNotFit");
  Account account;
  account.measure = Measure::kCuShare;
  EXPECT_EQ(Cost::Estimate(requirements, node.devices).In(account), kWholeCard / 8);
}

TEST(ClaimedCus, OnlyAClaimWithoutThemSharesCompute) {
  const GpuRequests gpus =
      Claiming({{.memory = MiB{100}}, SmallClaim()}, {}, {.compute_sharing = true}).value();
  EXPECT_TRUE(gpus.containers[2].request.shares_compute);
  EXPECT_FALSE(gpus.containers[3].request.shares_compute);
}

TEST(DeviceCountQuota, CountsLimitsButNotClaims) {
  const NodeDevices node = NodeOfCards(2);
  const auto limits =
      ReadGpuRequests(MakePod("p", {Asking("a", 2, 10, 10), Asking("b", 1, 10, 10)}));
  EXPECT_EQ(WhereClaimed(limits, node, {}, {.devices = 2}), "2/2 ResourceQuotaNotFit");
  const auto counted = [&](const GpuRequests& gpus, std::int64_t allowed) {
    const Placement placement = Place(gpus, node, DeviceUsages(2), {.devices = allowed});
    EXPECT_TRUE(placement.fits());
    return FootprintOf({.gpus = gpus}, placement.allocations, node.devices, false).use.devices;
  };
  EXPECT_EQ(counted(limits.value(), 3), 3);
  EXPECT_EQ(counted(Claiming({{.count = 2}}).value(), 0), 0);
}

// A small random pod and node, and a judge that tries every assignment.
class RandomClaims {
 public:
  explicit RandomClaims(unsigned seed) : random_(seed) {
    node = NodeOfCards(2 + Below(2), 1 + Below(2));
    for (Device& device : node.devices) {
      device.numa_node = Below(2);
      device.healthy = Below(12) != 0;
      usages.push_back({1, MiB{Below(600)}, Cus{Below(150)}});
    }
    std::vector<ClaimRequest> requests(2 + Below(2));
    for (ClaimRequest& request : requests) {
      request = {.container = Below(3) == 0 ? "other" : "main",
                 .count = 1 + Below(4) / 3,
                 .memory = MiB{1 + Below(600)},
                 .cus = Cus{8 + Below(150)}};
      if (Below(3) == 0)
        request.selectors = {
            fmt::format("device.attributes['gpu.amd.com'].uuid < '{}'", 1 + Below(4))};
    }
    std::vector<ClaimConstraint> constraints;
    for (int i = 1 + Below(3) / 2; i > 0; --i) {
      constraints.push_back({"c", {}, Below(2) == 0 ? kBusId : kNumaNode, Below(2) == 0});
      for (size_t request = 0; request < requests.size(); ++request) {
        if (Below(2) == 0) constraints.back().requests.push_back(fmt::format("r{}", request));
      }
    }
    gpus = Claiming(requests, constraints,
                    {.card_policy = Below(2) == 0 ? "binpack" : "spread,topology-aware"})
               .value();
    for (size_t part = 0; part < gpus.containers.size(); ++part)
      parts_.insert(parts_.end(), gpus.containers[part].request.devices, part);
  }

  // `chosen` has a position in the node's devices for each of the first devices asked for.
  bool IsValid(const std::vector<size_t>& chosen) const {
    DeviceUsages total = usages;
    for (size_t i = 0; i < chosen.size(); ++i) {
      const Device& device = node.devices[chosen[i]];
      const Request& request = gpus.containers[parts_[i]].request;
      total[chosen[i]] += {1, *request.memory, request.CusOn(device)};
      if (!device.healthy || !request.Selects(device) ||
          ShortageOn(device, total[chosen[i]]) != Shortage::kNone)
        return false;
      for (size_t j = 0; j < i; ++j) {
        if (!GoTogether(parts_[i], device, parts_[j], node.devices[chosen[j]])) return false;
      }
    }
    return true;
  }

  bool CanComplete(std::vector<size_t> chosen) const {
    if (chosen.size() == parts_.size()) return true;
    for (chosen.push_back(0); chosen.back() < node.devices.size(); ++chosen.back()) {
      if (IsValid(chosen) && CanComplete(chosen)) return true;
    }
    return false;
  }

  NodeDevices node;
  DeviceUsages usages;
  GpuRequests gpus;

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  bool GoTogether(size_t part_a, const Device& a, size_t part_b, const Device& b) const {
    for (const DeviceConstraint& it : gpus.constraints) {
      const bool is_equal =
          it.attribute == nullptr ? a.id == b.id : it.attribute->read(a) == it.attribute->read(b);
      if (Contains(it.parts, part_a) && Contains(it.parts, part_b) && is_equal == it.distinct)
        return false;
    }
    return part_a != part_b || a.id != b.id;
  }

  std::mt19937 random_;
  std::vector<size_t> parts_;  // for each device asked for
};

TEST(ClaimProperty, TheSearchFindsAValidPlacementWheneverThereIsOne) {
  constexpr int kCases = 4000;
  int placed = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    const RandomClaims it(seed);
    const Placement placement = Place(it.gpus, it.node, it.usages);
    ASSERT_EQ(placement.fits(), it.CanComplete({})) << seed;
    if (!placement.fits()) continue;
    ++placed;
    std::vector<size_t> chosen;
    for (size_t part = 0; part < it.gpus.containers.size(); ++part) {
      const std::vector<DeviceShare>& shares = placement.allocations.at(part).shares;
      ASSERT_EQ(std::ssize(shares), it.gpus.containers[part].request.devices) << seed;
      for (const DeviceShare& share : shares) chosen.push_back(std::stoul(share.id));
    }
    ASSERT_TRUE(it.IsValid(chosen)) << seed;
    ASSERT_TRUE(MayKeep(it.gpus, it.node, placement.allocations)) << seed;
  }
  EXPECT_GT(placed, kCases / 10);
  EXPECT_LT(placed, kCases * 9 / 10);
}

}  // namespace
}  // namespace amvgpu
