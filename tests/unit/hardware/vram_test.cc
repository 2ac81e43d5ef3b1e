#include <unistd.h>

#include "base/files.h"
#include "hardware/drm_usage.h"
#include "hardware/vram_meter.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

// What the driver's own buffers and page tables are allowed, of a client with this much in all.
constexpr int kDriversShareOf1GiB = 16 + 2;

GpuProcess Running(int pid, const std::string& pod, const std::map<std::string, int>& kfd = {}) {
  GpuProcess process{.pid = pid, .owner = {pod, "main"}};
  for (const auto& [device, mib] : kfd) process.vram[device] = ToBytes(MiB{mib});
  return process;
}

DrmClient Client(int pid, int id, int resident, int shared = 0, const char* device = "a") {
  return {pid, id, device, ToBytes(MiB{resident}), ToBytes(MiB{shared})};
}

// As "PID DEVICE MIB", and then the part that may be imported.
std::vector<std::string> Rows(const std::vector<GpuProcess>& processes) {
  std::vector<std::string> rows;
  for (GpuProcess process : processes) {
    for (const auto& [device, bytes] : process.vram) {
      const MiB doubt = ToWholeMiB(process.maybe_imported[device]);
      rows.push_back(fmt::format("{} {} {}{}", process.pid, device, ToWholeMiB(bytes).count,
                                 doubt > MiB{} ? fmt::format(" ({}?)", doubt.count) : ""));
    }
  }
  std::ranges::sort(rows);
  return rows;
}

TEST(DrmUsage, KfdsBuffersAndTheirPageTablesAddNothing) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}})}, {Client(1, 7, 1024 + 10)})),
              ElementsAre("1 a 1024"));
  DrmClient with_host_memory = Client(1, 7, 1024 + 1000);
  with_host_memory.system_memory = ToBytes(MiB{512'000});
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}})}, {with_host_memory})),
              ElementsAre("1 a 1024"));
}

TEST(DrmUsage, AVulkanProcessAddsToItsContainersHipProcess) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}}), Running(2, "p"), Running(3, "p")},
                               {Client(1, 7, 1024), Client(2, 8, 1024), Client(3, 9, 0)})),
              ElementsAre("1 a 1024", fmt::format("2 a {}", 1024 - 2 * kDriversShareOf1GiB)));
}

TEST(DrmUsage, ABufferCountsAfterKfdHasFreedItsHandle) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p"), Running(2, "neighbour", {{"a", 9000}})},
                               {Client(1, 7, 1024, 1024), Client(2, 8, 9000)})),
              ElementsAre("1 a 1006", "2 a 9000"));
}

TEST(DrmUsage, AnInheritedClientCountsOnceAlsoAfterItsOwnerHasEnded) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p"), Running(2, "p")},
                               {Client(1, 7, 1024), Client(2, 7, 1024)})),
              ElementsAre("1 a 1006"));
  EXPECT_THAT(
      Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}}), Running(2, "p")}, {Client(2, 7, 1024)})),
      ElementsAre("1 a 1024"));
}

TEST(DrmUsage, ABufferThatTwoProcessesOfAContainerShareCountsOnce) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}}), Running(2, "p")},
                               {Client(1, 7, 1024, 1024), Client(2, 8, 1024, 1024)})),
              ElementsAre("1 a 1024"));
}

TEST(DrmUsage, BuffersOfALinkedDeviceCountOnlyThere) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1000}, {"b", 3000}})},
                               {Client(1, 7, 4000), Client(1, 8, 4000, 0, "b")})),
              ElementsAre("1 a 1000", "1 b 3000"));
  // One process for each device, as under RCCL.
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1000}}), Running(2, "p", {{"b", 3000}})},
                               {Client(1, 7, 4000, 4000), Client(2, 8, 4000, 4000, "b")})),
              ElementsAre("1 a 1000", "2 b 3000"));
}

TEST(DrmUsage, AnImportFromAnotherPodIsNeverHeldAgainstTheImporter) {
  const std::vector clients = {Client(1, 7, 1024, 1024), Client(2, 8, 1024, 1024)};
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}}), Running(2, "q")}, clients)),
              ElementsAre("1 a 1024", "2 a 1006 (1006?)"));
  // Without KFD's count, one buffer in both pods looks like one in each.
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p"), Running(2, "q")}, clients)),
              ElementsAre("1 a 1006 (1006?)", "2 a 1006 (1006?)"));
  // The exporter has not mapped it, or its clients could not be read.
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p", {{"a", 1024}}), Running(2, "q")}, {clients[1]})),
              ElementsAre("1 a 1024", "2 a 1006 (1006?)"));
}

TEST(DrmUsage, APodOnAnotherDeviceExcusesNothing) {
  EXPECT_THAT(Rows(AddDrmUsage({Running(1, "p"), Running(2, "q", {{"b", 9000}})},
                               {Client(1, 7, 1024, 1024), Client(2, 8, 9000, 9000, "b")})),
              ElementsAre("1 a 1006", "2 b 9000"));
}

class VramMeterTest : public testing::Test {
 protected:
  static constexpr const char* kPod = "0b5c2d1e-1111-4222-8333-444455556666";
  static constexpr const char* kOtherPod = "0b5c2d1e-1111-4222-8333-777777777777";

  void Start(int pid, const char* pod) const {
    const std::string cgroup = fmt::format("kubepods/pod{}/c{}", pod, pid);
    node.Write(fmt::format("cgroup/{}/cgroup.procs", cgroup), fmt::format("{}\n", pid));
    node.Write(fmt::format("proc/{}/cgroup", pid), "0::/" + cgroup);
  }

  // /dev/null has the minor 3, and /dev/zero 5.
  void Open(int pid, int fd, int client, const std::string& sizes, const char* device = "/dev/null",
            const char* driver = "amdgpu") const {
    node.Write(fmt::format("proc/{}/fdinfo/{}", pid, fd),
               fmt::format("pos:\t0\ndrm-driver:\t{}\ndrm-client-id:\t{}\n"
                           "drm-pdev:\t0000:01:00.0\n{}",
                           driver, client, sizes));
    const std::string folder = fmt::format("{}/proc/{}/fd", node.path(), pid);
    ASSERT_EQ(Outcome(MakeFolders(folder)), "ok");
    ASSERT_EQ(symlink(device, fmt::format("{}/{}", folder, fd).c_str()), 0);
  }

  std::vector<std::string> Measure(const std::vector<Gpu>& gpus = {Mi300x(0)}) const {
    return Rows(VramMeter({.sysfs_root = node.path(), .proc_root = node.path() + "/proc"},
                          node.path() + "/cgroup")
                    .Measure(gpus, {kPod}));
  }

  TemporaryFolder node;
};

TEST_F(VramMeterTest, SearchesOnlyPodsThatHoldGpusAndCountsEachClientOnce) {
  Start(10, kPod);
  Open(10, 3, 1, "drm-shared-vram:\t0\ndrm-resident-vram:\t1024 MiB\ndrm-memory-vram:\t1 KiB\n");
  Open(10, 4, 1, "drm-shared-vram:\t0\ndrm-resident-vram:\t1024 MiB\n");
  Open(10, 5, 2, "drm-resident-vram:\t4096 MiB\n", "/dev/null", "xe");
  Open(10, 6, 3, "drm-memory-vram:\t99999999999999999 KiB\n");
  Start(20, kOtherPod);
  Open(20, 3, 4, "drm-memory-vram:\t1048576 KiB\n");
  EXPECT_THAT(Measure(), ElementsAre("10 gpu0 1006"));
}

TEST_F(VramMeterTest, OnlyTheDeviceNodeTellsPartitionsApart) {
  std::vector halves = {Mi300x(0), Mi300x(0)};
  halves[0].partition_mode = halves[1].partition_mode = "dpx";
  halves[0].render_minor = 3;
  halves[1].render_minor = 5;
  halves[1].id = "second";
  Start(10, kPod);
  Open(10, 3, 1, "drm-memory-vram:\t1048576 KiB\n", "/dev/zero");
  Open(10, 4, 2, "drm-memory-vram:\t1048576 KiB\n", "/gone");
  EXPECT_THAT(Measure(halves), ElementsAre("10 second 1006"));
}

TEST_F(VramMeterTest, AddsKfdsSecondaryContexts) {
  Start(10, kPod);
  node.Write("class/kfd/kfd/proc/10/vram_1000", std::to_string(1 << 20));
  node.Write("class/kfd/kfd/proc/10/context_0/vram_1000", std::to_string(2 << 20));
  node.Write("class/kfd/kfd/proc/10/context_1/vram_1000", std::to_string(4 << 20));
  EXPECT_THAT(Measure(), ElementsAre("10 gpu0 7"));
}

}  // namespace
}  // namespace amvgpu
