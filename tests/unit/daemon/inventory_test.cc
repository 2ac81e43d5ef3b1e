#include "base/json.h"
#include "daemon/deviceplugin/preference.h"
#include "daemon/inventory/cdi.h"
#include "daemon/inventory/driver_reserve.h"
#include "model/card_name.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

std::vector<std::string> Faults(const Liveness& liveness) {
  std::vector<std::string> faults;
  for (const Verdict& verdict : liveness.Verdicts()) faults.push_back(verdict.fault);
  return faults;
}

// Two hives of four, each on its own NUMA node.
std::vector<Gpu> TwoHives() {
  std::vector<Gpu> gpus;
  for (int i = 0; i < 8; ++i) {
    Gpu& gpu = gpus.emplace_back(Mi300x(i));
    gpu.numa_node = i / 4;
    for (int peer = i / 4 * 4; peer < i / 4 * 4 + 4; ++peer) {
      if (peer != i) gpu.xgmi_peers.push_back(Mi300x(peer).address);
    }
  }
  return gpus;
}

SlotIds Addresses(const std::vector<int>& indices) {
  SlotIds slots;
  for (const int index : indices) slots.push_back(Mi300x(index).address);
  return slots;
}

TEST(Liveness, ToleratesAPassingFailureAndRecovers) {
  Liveness liveness;
  liveness.RecordScan({Mi300x(0), Mi300x(1)});
  liveness.RecordProbe("gpu0", OkStatus());
  for (int i = 0; i < Liveness::kFailuresToTolerate; ++i)
    liveness.RecordProbe("gpu0", Unavailable("no answer"));
  EXPECT_THAT(Faults(liveness), ElementsAre("", ""));
  liveness.RecordProbe("gpu0", Unavailable("no answer"));
  EXPECT_THAT(Faults(liveness), ElementsAre("no answer", ""));
  liveness.RecordProbe("gpu0", OkStatus());
  EXPECT_THAT(Faults(liveness), ElementsAre("", ""));
}

TEST(Liveness, AVanishedGpuStaysListedAsFaulty) {
  Liveness liveness;
  liveness.RecordScan({Mi300x(0), Mi300x(1)});
  liveness.RecordScan({Mi300x(1)});
  EXPECT_THAT(Faults(liveness), ElementsAre(HasSubstr("no longer lists"), ""));
}

TEST(Offer, ExcludedGpusAreGoneAlsoAsPeers) {
  const Inventory inventory = Offering(
      TwoHives(),
      {.excluded = {NormalizeExclusion("01:00.0").value(), NormalizeExclusion("Card7").value()}});
  ASSERT_EQ(inventory.size(), 6);
  EXPECT_EQ(inventory[0].info.xgmi_peers.Items(), Addresses({2, 3}));
  EXPECT_THAT(Outcome(NormalizeExclusion("0000:1:00")), HasSubstr("a PCI address such as"));
}

TEST(Offer, ReservedMemoryIsNotSold) {
  EXPECT_EQ(Offering({Mi300x(0)}, {.reserved_memory = MiB{450}})[0].info.memory, MiB{196142});
  EXPECT_EQ(Offering({Mi300x(0)}, {.reserved_memory = MiB{200000}})[0].fault,
            "all of its memory is reserved");
}

TEST(DriverReserve, CoversWhatKfdKeepsOnEachPartition) {
  const Bytes ram = ToBytes(MiB{2'063'000});
  const Bytes node = EstimateNodeMemory(ram, TwoHives());
  Gpu partition = Mi300x(0);
  partition.partition_mode = "cpx";
  partition.xccs = 1;
  partition.memory = ToBytes(MiB{24574});
  const Inventory offer =
      Offering({partition, Mi300x(1)}, {.reserves_for_driver = true, .node_memory = node});
  // KFD keeps 222 MiB for page tables here, 16 MiB for bad pages and 280 MiB for the firmware.
  EXPECT_EQ(offer[0].info.memory, MiB{24574 - 608});
  EXPECT_EQ(offer[1].info.memory, MiB{196592 - 608});
  EXPECT_EQ(offer[1].info.reserved_memory, MiB{608});

  const Gpu radeon{.gfx_version = 110000, .memory = ToBytes(MiB{24560})};
  EXPECT_EQ(DriverReserveOn(radeon, EstimateNodeMemory(ToBytes(MiB{64000}), {radeon})), MiB{84});
}

TEST(DriverReserve, StaysTheSameWhenACardIsLostOrDividedOrTheRamShrinksALittle) {
  std::vector<Gpu> gpus = TwoHives();
  const Bytes before = EstimateNodeMemory(ToBytes(MiB{2'063'000}), gpus);
  gpus.pop_back();
  gpus[0].memory = ToBytes(MiB{196592 / 2});
  gpus.push_back(gpus[0]);
  EXPECT_EQ(EstimateNodeMemory(ToBytes(MiB{2'062'000}), gpus), before);
}

TEST(DriverReserve, TheRamIsThatOfAllCpuNodes) {
  const TemporaryFolder sys;
  const std::string nodes = "class/kfd/kfd/topology/nodes/";
  sys.Write(nodes + "0/mem_banks/0/properties", "heap_type 0\nsize_in_bytes 1000\n");
  sys.Write(nodes + "1/mem_banks/0/properties", "heap_type 0\nsize_in_bytes 200\n");
  sys.Write(nodes + "2/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 30\n");
  EXPECT_EQ(ReadSystemMemory(sys.path()), Bytes{1200});
}

TEST(Offer, SlotIdsAreThoseOfThePluginThatEachModeReplaces) {
  EXPECT_THAT(Offering({Mi300x(0)}, {.split_count = 2})[0].slot_ids,
              ElementsAre("0000:01:00.0#0", "0000:01:00.0#1"));
  EXPECT_THAT(Offering({Mi300x(0)}, {.mode = Mode::kExclusive})[0].slot_ids,
              ElementsAre("0000:01:00.0"));
}

TEST(Offer, Gfx12HasTwoSlots) {
  Gpu gpu = Mi300x(0);
  gpu.gfx_version = 120001;
  EXPECT_EQ(Offering({gpu})[0].info.slots, 2);
}

TEST(Cdi, SpecNamesEachCardAndSharesKfd) {
  EXPECT_EQ(ParseJson(CdiSpec(Offering({Mi300x(1)}))).value(),
            ParseJson(R"({"cdiVersion": "0.5.0", "kind": "amd.com/gpu",
    "devices": [{"name": "card1", "containerEdits": {"deviceNodes": [{"path": "/dev/dri/card1", "permissions": "rw"},
                                                                     {"path": "/dev/dri/renderD129", "permissions": "rw"}]}}],
    "containerEdits": {"deviceNodes": [{"path": "/dev/kfd", "permissions": "rw"}]}})")
                .value());
}

TEST(Preference, WholeGpusComeFromOneHiveAndFromTheFullerOne) {
  const Inventory inventory = Offering(TwoHives(), {.mode = Mode::kExclusive});
  const SlotIds available = Addresses({0, 1, 2, 3, 6, 7});
  EXPECT_EQ(PreferByTopology(available, {}, 3, inventory, false), Addresses({0, 1, 2}));
  EXPECT_EQ(PreferByTopology(available, {}, 2, inventory, false), Addresses({6, 7}));
  EXPECT_EQ(PreferByTopology(available, Addresses({3}), 2, inventory, false), Addresses({3, 0}));
  EXPECT_EQ(PreferByTopology(available, {}, 2, inventory, /*spread=*/true), Addresses({0, 6}));
}

TEST(Preference, AmongSixtyFourPartitionsThoseOfOneCardAreChosen) {
  std::vector<Gpu> partitions;
  for (int i = 0; i < 64; ++i) {
    Gpu& gpu = partitions.emplace_back(Mi300x(i / 8));
    gpu.id += fmt::format("-{}", i);
    gpu.partition = i % 8;
    gpu.partition_mode = "cpx";
  }
  const Inventory inventory = Offering(partitions, {.mode = Mode::kExclusive});
  SlotIds available;
  for (const OfferedDevice& device : inventory) {
    if (device.gpu.partition != 0 || device.gpu.address == "0000:06:00.0")
      available.push_back(device.slot_ids[0]);
  }
  EXPECT_THAT(PreferByTopology(available, {}, 8, inventory, false),
              testing::AllOf(testing::SizeIs(8), testing::Each(HasSubstr("0000:06:00.0"))));
}

TEST(Preference, SlicesGetSlotsOfTheirBookedCardsWhereAnyAreFree) {
  const Inventory inventory = Offering({Mi300x(0), Mi300x(1), Mi300x(2)});
  const SlotIds available = {"0000:01:00.0#0", "0000:02:00.0#4"};
  EXPECT_THAT(PreferCards({"gpu1"}, available, {}, 1, inventory), ElementsAre("0000:02:00.0#4"));
  EXPECT_THAT(PreferCards({"gpu2"}, available, {}, 1, inventory), ElementsAre("0000:01:00.0#0"));
}

}  // namespace
}  // namespace amvgpu
