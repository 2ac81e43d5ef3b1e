#include "hardware/cgroups.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr const char* kUid = "0b5c2d1e-1111-4222-8333-444455556666";

// A pod's folder and its container's, under each driver and QoS class.
std::vector<std::pair<std::string, std::string>> Layouts() {
  const std::string escaped = "0b5c2d1e_1111_4222_8333_444455556666";
  return {{fmt::format("kubepods/pod{}", kUid), "abc123"},
          {fmt::format("kubepods/burstable/pod{}", kUid), "abc123"},
          {fmt::format("kubepods/besteffort/pod{}", kUid), "crio-abc123"},
          {"kubepods.slice/kubepods-pod" + escaped + ".slice", "cri-containerd-abc123.scope"},
          {"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" + escaped + ".slice",
           "crio-abc123.scope"},
          {"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
           "kubelet-kubepods-besteffort-pod" +
               escaped + ".slice",
           "cri-containerd-abc123.scope"}};
}

TEST(Cgroups, PodsAreFoundUnderEveryDriverAndQosClass) {
  for (const auto& [pod, container] : Layouts()) {
    const TemporaryFolder root;
    root.Write(pod + "/cgroup.procs", "");
    EXPECT_EQ(FindPodCgroups(root.path()), (PodCgroups{{kUid, root.path() + "/" + pod}}));
    EXPECT_FALSE(HasProcesses(root.path() + "/" + pod));
    root.Write(fmt::format("{}/{}/cgroup.procs", pod, container), "42\n");
    EXPECT_TRUE(HasProcesses(root.path() + "/" + pod));
  }
}

TEST(Cgroups, AProcessIsTracedToItsPodAndContainer) {
  for (const auto& [pod, container] : Layouts()) {
    EXPECT_EQ(ParseCgroupOwner(fmt::format("1:cpu:/\n0::/{}/{}/nested\n", pod, container)),
              (CgroupOwner{kUid, "abc123"}))
        << pod;
  }
  EXPECT_EQ(ParseCgroupOwner(
                "0::/system.slice/"
                "kubepods-pod0b5c2d1e_1111_4222_8333_444455556666.slice:cri-containerd:abc123\n"),
            (CgroupOwner{kUid, "abc123"}));
  EXPECT_EQ(ParseCgroupOwner("0::/system.slice/podman.service\n"), CgroupOwner());
}

}  // namespace
}  // namespace amvgpu
