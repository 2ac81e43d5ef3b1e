#include "base/files.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/enforcement/usage.h"
#include "hardware/cgroups.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr const char* kFirst = "0000:01:00.0";

ContainerGrant On(const std::string& name, const std::string& card, int mib, Role role = Role::kApp,
                  bool whole = false) {
  return {.name = name, .role = role, .whole = whole, .cards = {{.id = card, .memory = MiB{mib}}}};
}

DmemPlan Plan(std::vector<ContainerGrant> containers, const std::vector<Gpu>& gpus,
              Bytes capacity = ToBytes(MiB{196592})) {
  return PlanDmemCaps({.containers = std::move(containers)}, Offering(gpus), {{kFirst, capacity}},
                      MiB{256});
}

TEST(DmemPlan, SumsContainersAndPartitionsOfACard) {
  Gpu partition = Mi300x(0);
  partition.id = "second-half";
  partition.partition = 1;
  const DmemPlan plan =
      Plan({On("a", "gpu0", 1000), On("b", "second-half", 98296, Role::kApp, /*whole=*/true)},
           {Mi300x(0), partition});
  EXPECT_EQ(plan.caps, (DmemSizes{{kFirst, ToBytes(MiB{1000 + 98296 + 256})}}));
  EXPECT_TRUE(plan.covers_all);
}

TEST(DmemPlan, AnInitContainerIsNotAddedToThoseThatFollowIt) {
  EXPECT_EQ(Plan({On("init", "gpu0", 3000, Role::kInit), On("a", "gpu0", 1000)}, {Mi300x(0)})
                .caps.at(kFirst),
            ToBytes(MiB{3256}));
}

TEST(DmemPlan, ClaimsNothingForACardWithoutARegionOrAnApuOnSystemMemory) {
  EXPECT_FALSE(Plan({On("a", "gpu0", 1), On("b", "gpu1", 1)}, {Mi300x(0), Mi300x(1)}).covers_all);
  Gpu apu = Mi300x(0);
  apu.is_apu = true;
  const DmemPlan plan = Plan({On("a", "gpu0", 1)}, {apu}, ToBytes(MiB{512}));
  EXPECT_FALSE(plan.covers_all);
  EXPECT_THAT(plan.caps, IsEmpty());
}

TEST(Dmem, TheProbeSaysWhatIsMissing) {
  const TemporaryFolder root;
  EXPECT_THAT(Outcome(ReadDmemCapacity(root.path())), HasSubstr("cgroup v2"));
  root.Write("cgroup.controllers", "cpu memory\n");
  EXPECT_THAT(Outcome(ReadDmemCapacity(root.path())), HasSubstr("CONFIG_CGROUP_DMEM"));
  root.Write("dmem.capacity", "drm/0000:09:00.0/vram0 5\n");
  EXPECT_THAT(Outcome(ReadDmemCapacity(root.path())), HasSubstr("no card"));
  root.Write("dmem.capacity", "drm/0000:09:00.0/vram0 5\ndrm/0000:01:00.0/vram 17095983104\n");
  EXPECT_EQ(ReadDmemCapacity(root.path()).value(), (DmemSizes{{kFirst, Bytes{17095983104}}}));
}

TEST(Dmem, UnderSystemdTheControllerIsEnabledInEveryAncestorAndTheCapIsWritten) {
  const TemporaryFolder root;
  const std::string qos = "kubepods.slice/kubepods-burstable.slice";
  const std::string pod = qos + "/kubepods-burstable-pod0b5c2d1e_1111_4222_8333_444455556666.slice";
  std::vector<std::string> controls;
  for (const std::string& folder : {std::string("."), std::string("kubepods.slice"), qos, pod}) {
    controls.push_back(root.Write(folder + "/cgroup.subtree_control", ""));
  }
  const std::string cgroup = FindPodCgroups(root.path()).at("0b5c2d1e-1111-4222-8333-444455556666");
  const DmemSizes caps = {{kFirst, Bytes{4096}}};
  // Plain files do not make dmem.max appear.
  EXPECT_THAT(Outcome(ApplyDmemCaps(root.path(), cgroup, caps)), HasSubstr("cannot read dmem.max"));
  for (std::string& control : controls) control = ReadValue(control).value();
  EXPECT_THAT(controls, ElementsAre("+dmem", "+dmem", "+dmem", ""));

  const std::string max = root.Write(pod + "/dmem.max", "drm/0000:01:00.0/vram max");
  EXPECT_EQ(Outcome(ApplyDmemCaps(root.path(), cgroup, caps)), "ok");
  EXPECT_EQ(ReadValue(max), "drm/0000:01:00.0/vram 4096");
}

TEST(GpuProcesses, MemoryThatOutlivesItsProcessStaysWithItsContainer) {
  const TemporaryFolder node;
  node.Write("class/kfd/kfd/proc/42/vram_1000", "4096\n");
  node.Write("proc/42/cgroup", "0::/kubepods/pod0b5c2d1e-1111-4222-8333-444455556666/aa\n");
  const HardwareSources sources{.sysfs_root = node.path(), .proc_root = node.path() + "/proc"};
  const std::vector<GpuProcess> before = ListGpuProcesses(sources, {Mi300x(0)}, {});
  ASSERT_EQ(Outcome(RemoveTree(node.path() + "/proc/42")), "ok");
  const std::vector<GpuProcess> after = ListGpuProcesses(sources, {Mi300x(0)}, before);
  ASSERT_EQ(after.size(), 1);
  EXPECT_TRUE(after[0].ended);
  EXPECT_EQ(after[0].owner.container_id, "aa");
  EXPECT_EQ(after[0].vram.at("gpu0"), Bytes{4096});
}

TEST(SliceUsage, IsSummedForEachContainerWithTheLargestProcessFirst) {
  Pod pod = MakePod("p", {Asking("a", 1), Asking("b", 1)});
  pod.containers[0].runtime_id = "aa";
  pod.containers[1].runtime_id = "bb";
  const Grants grants = {
      {pod.uid,
       {.pod_uid = pod.uid, .containers = {On("a", "gpu0", 1000), On("b", "gpu0", 1000)}}}};
  const auto process = [&](int pid, const char* container, int mib) {
    return GpuProcess{
        .pid = pid, .owner = {pod.uid, container}, .vram = {{"gpu0", ToBytes(MiB{mib})}}};
  };
  const std::vector processes = {process(1, "aa", 400), process(2, "bb", 1000),
                                 process(3, "aa", 700), process(4, "not-in-the-status-yet", 9000)};
  const std::vector<SliceUsage> slices = MeasureSlices(processes, grants, {pod});
  ASSERT_EQ(slices.size(), 2);
  EXPECT_EQ(slices[0].used, ToBytes(MiB{1100}));
  EXPECT_TRUE(slices[0].is_over());
  EXPECT_THAT(slices[0].processes, ElementsAre(&processes[2], &processes[0]));
  EXPECT_FALSE(slices[1].is_over());
}

TEST(SliceUsage, WhatMayBeImportedNeverPutsASliceOverItsLimit) {
  Pod pod = MakePod("p", {Asking("a", 1)});
  pod.containers[0].runtime_id = "aa";
  const Grants grants = {{pod.uid, {.pod_uid = pod.uid, .containers = {On("a", "gpu0", 1000)}}}};
  const auto is_over = [&](int imported) {
    const std::vector<GpuProcess> processes = {
        {.owner = {pod.uid, "aa"},
         .vram = {{"gpu0", ToBytes(MiB{1500})}},
         .maybe_imported = {{"gpu0", ToBytes(MiB{imported})}}}};
    return MeasureSlices(processes, grants, {pod}).at(0).is_over();
  };
  EXPECT_FALSE(is_over(500));
  EXPECT_TRUE(is_over(499));
}

}  // namespace
}  // namespace amvgpu
