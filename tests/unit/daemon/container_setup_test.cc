// What a container starts with, beside its devices and limits.
#include <unistd.h>

#include "api/names.h"
#include "daemon/allocation/exclusive_grants.h"
#include "daemon/allocation/foreign.h"
#include "daemon/allocation/preparer.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/inventory/cdi.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

using testing::Key;
using testing::Not;

// Of the card at 0000:01:00.0, with the ids half0 and half1.
Gpu HalfOfFirstCard(int half) {
  Gpu gpu = Mi300x(0);
  gpu.id = fmt::format("half{}", half);
  gpu.partition = half;
  gpu.partition_mode = "dpx";
  gpu.kfd_node += half;
  gpu.render_minor += half;
  gpu.card_minor = half;
  gpu.memory = ToBytes(MiB{98296});
  return gpu;
}

class ContainerSetup : public testing::Test {
 protected:
  static Pod SlicePod(const std::string& name) {
    return MakePod(name, {Asking("main", 1, 1024, 10)}, "gpu0,AMD,1024,30:;");
  }

  void Restart(GrantDefaults defaults, const std::string& hook = "hook") {
    store = GrantStore::Open(state.path(), hook, defaults).value();
  }

  // As kubelet does: it asks once, and keeps the answer for every later start.
  StatusOr<amvgpu::Setup> Start(const Pod& pod) {
    Preparer preparer({.sysfs_root = sys.path(), .dev_root = sys.path()}, *store, events);
    const std::vector<Pod> pods = {pod};
    const Checkpoint none;
    const NodeFacts facts{inventory, pods, none};
    const Deadline deadline = After(std::chrono::seconds(30));
    ASSIGN_OR_RETURN(amvgpu::Setup setup,
                     preparer.Prepare({pod, pod.containers[0]}, facts, deadline));
    RETURN_IF_ERROR(
        preparer.Activate({{pod.uid, "main", {}, setup}}, facts, true, deadline).status());
    return setup;
  }

  std::string LimitsOf(const std::string& name) const {
    return ReadFile(store->layout().Limits("uid-" + name, "main")).value();
  }

  void ShowTotals(MiB all, MiB visible) const {
    const std::string card = "bus/pci/devices/0000:01:00.0/";
    sys.Write(card + "mem_info_vram_total", std::to_string(ToBytes(all).count));
    sys.Write(card + "mem_info_vis_vram_total", std::to_string(ToBytes(visible).count));
  }

  // What the container reads, by the file's name.
  static StringMap TotalsIn(const amvgpu::Setup& setup) {
    StringMap totals;
    for (const amvgpu::Setup::Mount& mount : setup.mounts) {
      if (!mount.container_path.starts_with("/sys/bus/pci/devices/0000:01:00.0/")) continue;
      EXPECT_TRUE(mount.read_only);
      EXPECT_TRUE(
          totals.emplace(BaseName(mount.container_path), ReadFile(mount.host_path).value()).second);
    }
    return totals;
  }

  TemporaryFolder state;
  TemporaryFolder sys;
  std::unique_ptr<GrantStore> store = GrantStore::Open(state.path(), "hook").value();
  kube::Events events{nullptr, "", ""};
  Inventory inventory = Offering({Mi300x(0), Mi300x(1)});
};

TEST_F(ContainerSetup, WithoutTheVisibleDevicesItStillHasItsMaskAndLimit) {
  Restart({.visible_devices_env = false});
  EXPECT_THAT(Start(SlicePod("p")).value().environment,
              ElementsAre(Key("AMVGPU_INITIAL_CU_MASK"), Key("HIP_DEVICE_MEMORY_LIMIT_0"),
                          Key("HSA_CU_MASK"), Key("LD_PRELOAD")));
  EXPECT_THAT(
      Start(MakePod("whole", {Asking("main", 1)}, "gpu1,AMD,196592,304:;")).value().environment,
      IsEmpty());
}

TEST_F(ContainerSetup, ThePodsAnnotationOverridesTheNodeEitherWay) {
  for (const bool on_node : {true, false}) {
    Restart({.visible_devices_env = on_node});
    Pod pod = SlicePod(on_node ? "off" : "on");
    pod.annotations[names::kVisibleDevicesEnv] = on_node ? "false" : "true";
    EXPECT_EQ(Start(pod).value().environment.contains("ROCR_VISIBLE_DEVICES"), !on_node);
  }
  Pod pod = SlicePod("bad");
  pod.annotations[names::kVisibleDevicesEnv] = "no";
  EXPECT_EQ(Outcome(Start(pod)),
            R"(amvgpu.io/visible-devices-env must be "true" or "false", not "no")");
}

TEST_F(ContainerSetup, APodKeepsItsSettingsWhenTheNodesChange) {
  Restart({.visible_devices_env = false, .save_areas_in_vram = true});
  const StringMap environment = Start(SlicePod("p")).value().environment;
  const std::string limits =
      LiveLimits("gpu id=1000 render=128 memory=1073741824 cus=0-23 xccs=8 save-areas=vram\n");
  EXPECT_EQ(LimitsOf("p"), limits);
  ASSERT_EQ(Outcome(RemoveTree(store->layout().Limits("uid-p", "main"))), "ok");
  Restart({}, "a later hook");
  EXPECT_EQ(Start(SlicePod("p")).value().environment, environment);
  EXPECT_EQ(LimitsOf("p"), limits);
}

TEST_F(ContainerSetup, OnlyAHookThatReadsVersionTwoIsToldOfPairs) {
  state.Write(
      "pods/uid-old/grant.json",
      R"({"version":1,"uid":"uid-old","namespace":"team","name":"old","sequence":1,"started":true,
    "hook":"libamvgpu-1.so","containers":[{"name":"main","role":"app","whole":false,
    "cards":[{"id":"gpu0","memoryMiB":1024,"bookedCUs":30,"cus":"0-23"}]}]})");
  inventory[0].gpu.gfx_version = 120500;
  Restart({.visible_devices_env = false, .save_areas_in_vram = true});
  EXPECT_TRUE(Start(SlicePod("old")).value().environment.contains("HIP_VISIBLE_DEVICES"));
  EXPECT_EQ(LimitsOf("old"),
            "amvgpu-limits 1\ngpu id=1000 render=128 memory=1073741824 cus=0-23 xccs=8\n");
  Restart({});
  ASSERT_EQ(Outcome(Start(SlicePod("new"))), "ok");
  EXPECT_THAT(LimitsOf("new"), testing::AllOf(testing::StartsWith("amvgpu-limits 2\n"),
                                              testing::EndsWith(" xccs=8 group=2\n")));
}

TEST_F(ContainerSetup, ASliceIsMountedOverTheTotalsThatExistAndAreLarger) {
  EXPECT_THAT(TotalsIn(Start(SlicePod("no-files")).value()), IsEmpty());
  ShowTotals(MiB{196592}, MiB{256});
  EXPECT_EQ(TotalsIn(Start(SlicePod("small-bar")).value()),
            (StringMap{{"mem_info_vram_total", "1073741824\n"}}));
  ShowTotals(MiB{196592}, MiB{196592});
  EXPECT_EQ(TotalsIn(Start(SlicePod("p")).value()),
            (StringMap{{"mem_info_vram_total", "1073741824\n"},
                       {"mem_info_vis_vram_total", "1073741824\n"}}));
}

TEST_F(ContainerSetup, AWholeCardKeepsItsTotals) {
  ShowTotals(MiB{196592}, MiB{196592});
  EXPECT_THAT(Start(MakePod("p", {Asking("main", 1)}, "gpu0,AMD,196592,304:;")).value().mounts,
              IsEmpty());
  EXPECT_THAT(ListFolder(store->layout().Pod("uid-p")), ElementsAre("grant.json"));
}

TEST_F(ContainerSetup, SlicesOfOneCardsPartitionsHaveOneTotal) {
  inventory = Offering({HalfOfFirstCard(0), HalfOfFirstCard(1)}, {.sharing = Sharing::kAll});
  ShowTotals(MiB{196592}, MiB{256});
  const Pod pod =
      MakePod("p", {Asking("main", 2, 1024, 10)}, "half1,AMD,1024,30:half0,AMD,1024,30:;");
  EXPECT_EQ(TotalsIn(Start(pod).value()), (StringMap{{"mem_info_vram_total", "2147483648\n"}}));
}

TEST_F(ContainerSetup, ATotalIsRewrittenInPlaceAndComesBackIfItIsLost) {
  ASSERT_EQ(Outcome(Start(SlicePod("p"))), "ok");
  const std::string total = store->layout().VramTotal("uid-p", "main", 0);
  const std::string mounted = state.path() + "/mounted";
  ASSERT_EQ(link(total.c_str(), mounted.c_str()), 0);
  ASSERT_EQ(Outcome(store->Lock(After(std::chrono::seconds(30)))->WriteInPlace(total, "4096\n")),
            "ok");
  EXPECT_EQ(ReadFile(mounted).value(), "4096\n");
  ASSERT_EQ(Outcome(RemoveTree(total)), "ok");
  ASSERT_EQ(Outcome(MakeFolders(total)), "ok");
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_EQ(ReadFile(total).value(), "4096\n");
}

TEST_F(ContainerSetup, AContainerThatPreloadsTheHookFindsItEvenOnAWholeCard) {
  Pod pod = MakePod("p", {Asking("main", 1, 196592, 100)}, "gpu0,AMD,196592,304:;");
  pod.containers[0].preloads_hook = true;
  const std::vector<amvgpu::Setup::Mount> mounts = Start(pod).value().mounts;
  ASSERT_EQ(mounts.size(), 1);
  EXPECT_EQ(mounts[0].container_path, "/usr/local/vgpu/libamvgpu.so");
  EXPECT_EQ(ReadFile(mounts[0].host_path).value(), "hook");
}

TEST(WholePartition, HasNoCardNodeButAStoredAnswerMayKeepIt) {
  const Inventory inventory = Offering({HalfOfFirstCard(1)});
  const Devices devices = {inventory.data()};
  amvgpu::Setup stored = SetupForDevices(devices, /*use_cdi=*/false);
  EXPECT_THAT(stored.device_nodes, ElementsAre("/dev/kfd", "/dev/dri/renderD129"));
  EXPECT_THAT(CdiSpec(inventory), Not(HasSubstr("/dev/dri/card")));
  EXPECT_EQ(CdiName(inventory[0]), "amd.com/gpu=card1");

  const Pod pod = MakePod("p", {Asking("main", 1)}, "half1,AMD,98296,304:;");
  stored.device_nodes.emplace_back("/dev/dri/card1");
  EXPECT_EQ(Outcome(CheckStoredSetup(stored, devices)), "ok");
  EXPECT_EQ(Outcome(CheckForeignSetup({pod.uid, "main", {}, stored}, pod, inventory)), "ok");
  stored.device_nodes.back() = "/dev/dri/card2";
  EXPECT_THAT(Outcome(CheckStoredSetup(stored, devices)), HasSubstr("renumbered"));
}

TEST(WholePartition, IsCappedAtItsFullSizeEvenWhereKubeletPicksIt) {
  const Inventory inventory = Offering({HalfOfFirstCard(0), HalfOfFirstCard(1), Mi300x(1)},
                                       {.mode = Mode::kExclusive, .reserved_memory = MiB{450}});
  const Grants grants = GrantsOfExclusivePartitions({{"a", "init", inventory[1].slot_ids},
                                                     {"a", "main", inventory[1].slot_ids},
                                                     {"b", "main", inventory[2].slot_ids}},
                                                    inventory, {});
  ASSERT_THAT(grants, ElementsAre(Key("a")));
  const DmemSizes capacity = {{"0000:01:00.0", ToBytes(MiB{196592})}};
  EXPECT_EQ(PlanDmemCaps(grants.at("a"), inventory, capacity, MiB{256}).caps,
            (DmemSizes{{"0000:01:00.0", ToBytes(MiB{98296 + 256})}}));
}

TEST(LateDmemCap, IsKnownByTheMemoryThatTheKernelHasNotCharged) {
  const TemporaryFolder cgroup;
  const DmemSizes held = {{"0000:01:00.0", ToBytes(MiB{1000})}};
  cgroup.Write("dmem.max", "drm/0000:01:00.0/vram max\n");
  EXPECT_FALSE(HasDmemCaps(cgroup.path(), held));
  cgroup.Write("dmem.max", "drm/0000:01:00.0/vram 1048576000\ndrm/0000:02:00.0/vram 5\n");
  EXPECT_TRUE(HasDmemCaps(cgroup.path(), held));
  cgroup.Write("dmem.current", "drm/0000:01:00.0/vram 0\n");
  EXPECT_THAT(Outcome(CheckDmemCharges(cgroup.path(), held)), HasSubstr("does not count 1000 MiB"));
  cgroup.Write("dmem.current", "drm/0000:01:00.0/vram 1048576000\n");
  EXPECT_EQ(Outcome(CheckDmemCharges(cgroup.path(), held)), "ok");
}

}  // namespace
}  // namespace amvgpu
