#include "hardware/discovery.h"

#include <fcntl.h>

#include <csignal>

#include "base/files.h"
#include "hardware/drm.h"
#include "hardware/products.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

struct KfdGpu {
  int node;
  int location;
  std::uint64_t unique_id = 0;
  std::string device;  // what its render node leads to, below devices/
  int device_id = 0x75a3;
  int gfx = 90500;
  int xccs = 8;
  std::int64_t mib = 294896;
};

class Sysfs : public testing::Test {
 protected:
  void Add(const KfdGpu& gpu) const {
    const std::string node = fmt::format("class/kfd/kfd/topology/nodes/{}/", gpu.node);
    root.Write(node + "gpu_id", fmt::format("{}\n", 5000 + gpu.node));
    root.Write(node + "properties",
               fmt::format("simd_count {}\nsimd_per_cu 4\narray_count {}\nsimd_arrays_per_engine "
                           "1\nnum_xcc {}\ngfx_target_version {}\n"
                           "device_id {}\nlocation_id {}\ndrm_render_minor {}\nunique_id "
                           "{}\na_later key of another form\n",
                           128 * gpu.xccs, 4 * gpu.xccs, gpu.xccs, gpu.gfx, gpu.device_id,
                           gpu.location, 128 + gpu.node, gpu.unique_id));
    root.Write(node + "mem_banks/0/properties",
               fmt::format("heap_type 1\nsize_in_bytes {}\n", gpu.mib << 20));
    root.Write(fmt::format("devices/{}/drm/card{}/dev", gpu.device, gpu.node), "");
    root.Link(fmt::format("class/drm/renderD{}/device", 128 + gpu.node), "devices/" + gpu.device);
    if (gpu.device.starts_with("0000:"))
      root.Link("bus/pci/devices/" + gpu.device, "devices/" + gpu.device);
  }

  std::vector<Gpu> Gpus() const { return DiscoverGpus(root.path()).value().gpus; }

  TemporaryFolder root;
};

TEST_F(Sysfs, WithNoDriverTheReasonIsGiven) {
  EXPECT_THAT(Outcome(DiscoverGpus(root.path())), HasSubstr("the amdgpu driver is not loaded"));
}

TEST_F(Sysfs, WholeGpusGetAmdSmisUuidAndComeInPciOrder) {
  Add({.node = 2, .location = 0x8300, .unique_id = 0xc62ac130ee448403, .device = "0000:83:00.0"});
  Add({.node = 10, .location = 0x0500, .unique_id = 0xf32cb37ceef6feb5, .device = "0000:05:00.0"});
  root.Write("devices/0000:83:00.0/numa_node", "1\n");
  root.Write("devices/0000:83:00.0/current_compute_partition", "SPX\n");
  const std::vector<Gpu> gpus = Gpus();
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(gpus[0].id, "f3ff75a3-0000-1000-802c-b37ceef6feb5");
  EXPECT_EQ(gpus[1].id, "c6ff75a3-0000-1000-802a-c130ee448403");
  EXPECT_EQ(gpus[1].name, "AMD Instinct MI355X");
  EXPECT_EQ(gpus[1].numa_node, 1);
  EXPECT_EQ(gpus[1].card_minor, 2);
  EXPECT_EQ(gpus[1].cus, Cus{256});
  EXPECT_FALSE(gpus[1].is_partition());
}

class Partitions : public Sysfs {
 protected:
  std::vector<Gpu> WithIds(std::uint64_t first, std::uint64_t second) {
    Add({.node = 1, .location = 0x0500, .unique_id = first, .device = "0000:05:00.0", .xccs = 4});
    Add({.node = 2, .location = 0x0501, .unique_id = second, .device = "amdgpu_xcp_14", .xccs = 4});
    root.Write("devices/0000:05:00.0/current_compute_partition", "DPX\n");
    root.Write("devices/0000:05:00.0/current_memory_partition", "NPS2\n");
    return Gpus();
  }
};

auto HasId(const char* id) { return testing::Field(&Gpu::id, id); }

TEST_F(Partitions, WithIdsOfTheirOwnKeepThem) {
  const std::vector<Gpu> gpus = WithIds(0xa1, 0xb2);
  ASSERT_THAT(gpus, ElementsAre(HasId("GPU-00000000000000a1"), HasId("GPU-00000000000000b2")));
  const OfferedDevice second = Offering(gpus)[1];
  EXPECT_EQ(second.info.address, "0000:05:00.0");
  EXPECT_EQ(second.info.partition_profile, "dpx_nps2");
  EXPECT_EQ(second.info.cu_unit, 4);
  EXPECT_THAT(second.slot_ids, ElementsAre("amdgpu_xcp_14#dpx"));
}

TEST_F(Partitions, ThatShareAnIdAddTheirIndex) {
  EXPECT_THAT(WithIds(0xa1, 0xa1),
              ElementsAre(HasId("GPU-00000000000000a1-0"), HasId("GPU-00000000000000a1-1")));
}

TEST_F(Partitions, WithNoIdGoByAddress) {
  EXPECT_THAT(WithIds(0, 0),
              ElementsAre(HasId("GPU-pci-0000-05-00.0-0"), HasId("GPU-pci-0000-05-00.0-1")));
}

TEST_F(Sysfs, Gfx1250sPartitionsAreOneCard) {
  for (const int part : {0, 1}) {
    Add({.node = 1 + part,
         .location = 0x0500 + part,
         .device = part == 0 ? "0000:05:00.0" : "amdgpu_xcp_0",
         .device_id = 0x75c1,
         .gfx = 120500,
         .xccs = 4});
  }
  root.Write("devices/0000:05:00.0/current_compute_partition", "DPX\n");
  const Gpu second = Gpus().at(1);
  EXPECT_EQ(second.address, "0000:05:00.0");
  EXPECT_EQ(second.partition, 1);
  EXPECT_EQ(second.partition_mode, "dpx");
  EXPECT_THAT(second.name, HasSubstr("MI455X"));
}

TEST_F(Sysfs, VirtualFunctionsOfOneCardAreNotPartitions) {
  Add({.node = 1,
       .location = 0x0510,
       .unique_id = 7,
       .device = "0000:05:02.0",
       .device_id = 0x74b5,
       .gfx = 90402});
  Add({.node = 2,
       .location = 0x0511,
       .unique_id = 7,
       .device = "0000:05:02.1",
       .device_id = 0x74b5,
       .gfx = 90402});
  const std::vector<Gpu> gpus = Gpus();
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(gpus[1].address, "0000:05:02.1");
  EXPECT_EQ(gpus[1].name, "AMD Instinct MI300X VF");
  EXPECT_TRUE(gpus[1].is_virtual_function);
  EXPECT_FALSE(gpus[1].is_partition());
  EXPECT_NE(gpus[0].id, gpus[1].id);
}

TEST_F(Sysfs, AnApuIsMarkedSizedByKfdAndCanBeLeftOut) {
  Add({.node = 1, .location = 0x0500, .unique_id = 1, .device = "0000:05:00.0"});
  Add({.node = 2,
       .location = 0xc400,
       .device = "0000:c4:00.0",
       .device_id = 0x1234,
       .gfx = 130001,
       .xccs = 1,
       .mib = 110592});
  root.Write("devices/0000:c4:00.0/mem_info_vram_total", std::to_string(512 << 20));
  const Inventory both = Offering(Gpus());
  EXPECT_FALSE(both[0].info.is_apu);
  EXPECT_TRUE(both[1].info.is_apu);
  EXPECT_EQ(both[1].info.memory, MiB{110592});
  EXPECT_THAT(RegisteredDevices(Offering(Gpus(), {.excluded = {"apu"}})),
              ElementsAre(both[0].info));
}

TEST_F(Sysfs, OneUnreadableGpuDoesNotHideTheOthers) {
  Add({.node = 1, .location = 0x0500, .unique_id = 1, .device = "0000:05:00.0"});
  root.Write("class/kfd/kfd/topology/nodes/2/properties", "\xff\xfe junk");
  root.Write("class/kfd/kfd/topology/nodes/3/properties", "simd_count 4\nsimd_per_cu 0\n");
  const Discovery found = DiscoverGpus(root.path()).value();
  EXPECT_EQ(found.gpus.size(), 1);
  EXPECT_THAT(found.problems,
              ElementsAre(HasSubstr("node 2 is left out"), HasSubstr("node 3 is left out")));
}

// Opening a file that has a lease blocks, as opening a hung GPU does.
TEST(RenderNodeProber, AHungGpuCostsOnlyItsOwnAnswer) {
  const TemporaryFolder dev;
  const Descriptor leased(open(dev.Write("dri/renderD128", "").c_str(), O_RDONLY));
  std::signal(SIGIO, SIG_IGN);
  ASSERT_EQ(fcntl(leased.get(), F_SETLEASE, F_RDLCK), 0);
  const auto answers = RenderNodeProber(dev.path(), /*in_full=*/false)
                           .Probe({Mi300x(0), Mi300x(1)}, std::chrono::seconds(2));
  EXPECT_THAT(Outcome(answers[0]), HasSubstr("renderD128 hangs"));
  EXPECT_THAT(Outcome(answers[1]), HasSubstr("renderD129: No such file"));
}

TEST(ProductName, AlwaysSaysAmdAndNeverBreaksABooking) {
  const Gpu unknown{.device_id = 0x1234, .gfx_version = 110003};
  EXPECT_EQ(ProductName(unknown, "Radeon, Pro: W1;\n"), "AMD Radeon Pro W1");
  EXPECT_EQ(ProductName(unknown, "AMD Radeon Graphics"), "AMD gfx1103");
  EXPECT_EQ(ProductName({.device_id = 0x74a1}, "AMD Radeon Graphics"), "AMD Instinct MI300X");
}

TEST(ProductName, AVirtualFunctionHasItsModelAndStillItsOldName) {
  for (const auto& [id, model] : std::map<int, std::string>{{0x7410, "MI210"},
                                                            {0x74b5, "MI300X"},
                                                            {0x74b6, "MI308X"},
                                                            {0x74b9, "MI325X"},
                                                            {0x74bc, "MI308X HF"},
                                                            {0x74bd, "MI300X HF"},
                                                            {0x75b0, "MI350X"},
                                                            {0x75b3, "MI355X"},
                                                            {0x75b8, "MI350P"},
                                                            {0x73ae, "V620"},
                                                            {0x7461, "V710"}}) {
    EXPECT_THAT(ProductName({.device_id = id, .gfx_version = 90402}, ""), HasSubstr(model));
    EXPECT_TRUE(IsKnownVirtualFunction({.device_id = id})) << model;
  }
  Gpu gpu{.device_id = 0x74b9, .gfx_version = 90402};
  gpu.name = ProductName(gpu, "AMD Radeon Graphics");
  EXPECT_EQ(gpu.name, "AMD gfx942 (Instinct MI325X VF)");
  EXPECT_EQ(NameWithoutAddedModel(gpu), "AMD gfx942");
  EXPECT_EQ(ProductName({.device_id = 0x7461}, "AMD Radeon PRO V710 MxGPU"),
            "AMD Radeon PRO V710 MxGPU");
  EXPECT_EQ(ProductName({.device_id = 0x74b6}, ""), "AMD Instinct MI308X");
  EXPECT_FALSE(IsKnownVirtualFunction({.device_id = 0x75a8}));
}

}  // namespace
}  // namespace amvgpu
