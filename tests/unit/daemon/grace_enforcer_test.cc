#include "daemon/enforcement/grace_enforcer.h"

#include "api/names.h"
#include "hardware/gpu_processes.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr const char* kVictimUid = "0b5c2d1e-1111-4222-8333-444455556666";

Pod OverduePod() {
  return {.uid = kVictimUid, .annotations = {{names::kGraceOver, kVictimUid}}, .deleting = true};
}

TEST(GraceEnforcer, EndsADeletedPodThatTheCoordinatorHasMarked) {
  EXPECT_TRUE(IsGraceOver(OverduePod()));
}

TEST(GraceEnforcer, SparesAPodThatIsNotBeingDeleted) {
  Pod pod = OverduePod();
  pod.deleting = false;
  EXPECT_FALSE(IsGraceOver(pod));
}

TEST(GraceEnforcer, SparesAPodWithoutTheMark) {
  Pod pod = OverduePod();
  pod.annotations.clear();
  EXPECT_FALSE(IsGraceOver(pod));
  pod.uid.clear();
  EXPECT_FALSE(IsGraceOver(pod));
}

TEST(GraceEnforcer, SparesACopyOfAMarkedPod) {
  Pod copy = OverduePod();
  copy.uid = "another";
  EXPECT_FALSE(IsGraceOver(copy));
}

TEST(GraceEnforcer, FindsAPodsProcessesOnBothCgroupVersions) {
  const TemporaryFolder proc;
  proc.Write("1/cgroup", "0::/init.scope\n");
  proc.Write("20/cgroup", fmt::format("0::/kubepods/pod{}/abc/nested\n", kVictimUid));
  proc.Write("30/cgroup", fmt::format("4:memory:/kubepods/pod{}/abc\n0::/\n", kVictimUid));
  proc.Write("self/cgroup", fmt::format("0::/kubepods/pod{}/abc\n", kVictimUid));
  HardwareSources sources;
  sources.proc_root = proc.path();
  std::map<int, std::string> pod_by_pid;
  for (const GpuProcess& process : ListPodProcesses(sources))
    pod_by_pid[process.pid] = process.owner.pod_uid;
  EXPECT_EQ(pod_by_pid, (std::map<int, std::string>{{20, kVictimUid}, {30, kVictimUid}}));
}

}  // namespace
}  // namespace amvgpu
