#include "daemon/deviceplugin/identify.h"

#include "daemon/deviceplugin/hinted_records.h"
#include "daemon/deviceplugin/kubelet_start.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Pod Slice(const std::string& name) { return MakePod(name, {Asking("main", 1)}); }
KubeletPod Listed(const std::string& name, std::vector<std::string> served = {}) {
  return {{"team", name}, std::move(served)};
}

std::string Who(const std::vector<KubeletPod>& known, const Checkpoint& checkpoint,
                const std::vector<Pod>& pods) {
  const StatusOr<Identified> found = Identify(known, checkpoint, pods);
  return found.ok() ? found->pod.name.name + "/" + found->pod.containers[found->container].name
                    : Outcome(found);
}

TEST(Identify, InABurstItIsThePodThatKubeletKnowsAndHasNotServed) {
  EXPECT_EQ(Who({Listed("served", {"main"}), Listed("now")}, {{"uid-served", "main"}},
                {Slice("later"), Slice("served"), Slice("now")}),
            "now/main");
}

TEST(KubeletStart, OnlyAPodFromTheApiServerShowsThatKubeletHasItsFirstList) {
  const PluginPlace place{"node1", "team"};
  EXPECT_FALSE(HasFirstPodList({}, place));
  EXPECT_FALSE(HasFirstPodList({Listed("etcd-node1")}, place));
  EXPECT_TRUE(HasFirstPodList({Listed("etcd-node1"), Listed("amvgpu-plugin-x7k2p")}, place));
}

TEST(Identify, ContainersComeInOrderWithInitContainersFirst) {
  const Pod pod = MakePod("p", {Asking("init", 2, 0, 0, Role::kInit), Asking("cpu", 0),
                                Asking("a", 1), Asking("b", 1)});
  EXPECT_EQ(Who({Listed("p")}, {}, {pod}), "p/init");
  EXPECT_EQ(Who({Listed("p")}, {{"uid-p", "init"}}, {pod}), "p/a");
  EXPECT_EQ(Who({Listed("p", {"a"})}, {{"uid-p", "init"}, {"uid-p", "a"}}, {pod}), "p/b");
}

TEST(Identify, ARejectedPodThatKubeletStillListsIsSkipped) {
  Pod rejected = Slice("rejected");
  rejected.phase = "Failed";
  EXPECT_EQ(Who({Listed("rejected"), Listed("now")}, {}, {rejected, Slice("now")}), "now/main");
}

TEST(Identify, ANewPodIsNotTakenForAnOlderOneOfItsName) {
  EXPECT_EQ(Who({Listed("web-0", {"main"}), Listed("now")}, {{"uid-of-the-old-web-0", "main"}},
                {Slice("web-0"), Slice("now")}),
            "now/main");
}

TEST(Identify, APodThatRunsWithoutDevicesGivesWay) {
  Pod running = Slice("running");
  running.has_start_time = true;
  EXPECT_EQ(Who({Listed("running"), Listed("now")}, {}, {running, Slice("now")}), "now/main");
}

TEST(Identify, NeverGuesses) {
  EXPECT_EQ(Who({Listed("a"), Listed("b")}, {}, {Slice("a"), Slice("b")}),
            "cannot tell which pod kubelet is admitting: team/a or team/b");
  EXPECT_THAT(Who({Listed("force-deleted")}, {}, {Slice("not-yet-seen")}),
              HasSubstr("no pod on this node is waiting"));
}

// The watch has `pods`, and besides them knows the pod "cpu", which wants no GPU.
bool WatchSuffices(const std::vector<KubeletPod>& known, const Checkpoint& checkpoint,
                   const std::vector<Pod>& pods) {
  std::set<PodName> names = {{"team", "cpu"}};
  for (const Pod& pod : pods) names.insert(pod.name);
  return IsBeyondDoubt(Identify(known, checkpoint, pods).value(), known, checkpoint, pods, names);
}

TEST(Identify, AWatchIsBelievedOnlyIfItAccountsForEveryPodOfKubelets) {
  const std::vector<Pod> pods = {Slice("served"), Slice("now")};
  const Checkpoint served = {{"uid-served", "main"}};
  EXPECT_TRUE(
      WatchSuffices({Listed("cpu"), Listed("served", {"main"}), Listed("now")}, served, pods));
  EXPECT_FALSE(WatchSuffices({Listed("unseen"), Listed("now")}, served, pods));
  // Each may be a newer pod of the same name.
  EXPECT_FALSE(WatchSuffices({Listed("served"), Listed("now")}, served, pods));
  EXPECT_FALSE(WatchSuffices(
      {Listed("served", {"main"}), Listed("served", {"main"}), Listed("now")}, served, pods));
}

TEST(HintedRecords, ServeOnlyTheOneAllocateThatFollowsTheHint) {
  const Deadline now = Clock::now();
  HintedRecords hinted;
  const SharedRecords records = std::make_shared<KubeletRecords>();
  const auto hint = [&] { hinted.Keep({"a", "b"}, records, now); };
  hint();
  EXPECT_EQ(hinted.Take({"b", "a"}, now), records);
  EXPECT_FALSE(hinted.Take({"b", "a"}, now));
  hint();
  EXPECT_FALSE(hinted.Take({"a"}, now));
  EXPECT_FALSE(hinted.Take({"a", "b"}, now));  // another Allocate has come between
  hint();
  EXPECT_FALSE(hinted.Take({"a", "b"}, now + HintedRecords::kFreshFor + Duration(1)));
  hint();
  hinted.Forget();
  EXPECT_FALSE(hinted.Take({"a", "b"}, now));
}

}  // namespace
}  // namespace amvgpu
