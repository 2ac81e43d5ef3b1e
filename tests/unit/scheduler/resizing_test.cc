// The coordinator's part in resizes and bursts.
#include "api/names.h"
#include "scheduler/decide/mutation.h"
#include "tests/unit/scheduler/live_cluster.h"

namespace amvgpu {
namespace {

PodOf SizedPodOf(const std::string& name, int mib, int percent = 10) {
  return PodOf(name)
      .Limit(names::kGpuMemory, std::to_string(mib))
      .Limit(names::kGpuCores, std::to_string(percent));
}

json::value MemoryQuotaOf(int mib) {
  return ObjectOf("ResourceQuota", "default/quota",
                  fmt::format(R"({{"hard": {{"limits.amd.com/gpumem": {}}}}})", mib));
}

void AskFor(LiveCluster& cluster, const std::string& size) {
  cluster.Annotate("p", names::kResize, fmt::format(R"({{"main": {{{}}}}})", size));
}

ResizeStatus ResizeOf(const LiveCluster& cluster) {
  return ReadResizeStatus(cluster.Stored("p")).value_or(ResizeStatus{.message = "none"});
}

void AnswerAsNode(LiveCluster& cluster, const std::string& refusal = "") {
  cluster.Annotate("p", names::kResizeApplied,
                   EncodeResizeReport({ResizeOf(cluster).revision, refusal}));
}

// The MiB and the CUs that are taken of the first card.
std::pair<std::int64_t, std::int64_t> TakenIn(const LiveCluster& cluster) {
  const DeviceUsage& usage = cluster.cache().FindNode("n1")->requested.devices[0];
  return {usage.memory.count, usage.cus.count};
}

using testing::Pair;

TEST(Resizing, GrowthIsBookedAtOnceAndWhatShrinksOnlyOnceTheNodeConfirms) {
  LiveCluster cluster({NodeOf("n1", 1), SizedPodOf("p", 100'000, 10)});
  AskFor(cluster, R"("gpumem": 50000, "gpucores": 50)");
  EXPECT_THAT(TakenIn(cluster), Pair(100'000, 152));
  cluster.Create(SizedPodOf("next", 120'000));
  EXPECT_EQ(cluster.PlaceOf("next"), "WaitingForCard");
  AnswerAsNode(cluster);
  EXPECT_EQ(ResizeOf(cluster).state, ResizeStatus::State::kDone);
  EXPECT_EQ(cluster.PlaceOf("next"), "gpu0");
  EXPECT_THAT(TakenIn(cluster), Pair(170'000, 182));
  EXPECT_THAT(cluster.Stored("p").annotations.at(names::kAllocated), HasSubstr(",50000,152:"));
}

TEST(Resizing, ARefusalByTheNodeGivesBackWhatWasBooked) {
  LiveCluster cluster({NodeOf("n1", 1), SizedPodOf("p", 8000)});
  AskFor(cluster, R"("gpumem": 16000)");
  AnswerAsNode(cluster, "its hook is too old");
  EXPECT_THAT(TakenIn(cluster), Pair(8000, 30));
  EXPECT_THAT(cluster.events,
              ElementsAre("p GPUResizeRefused: The pod keeps its size: its hook is too old"));
  cluster.Pass(60'000);
  EXPECT_EQ(ResizeOf(cluster).revision, 1);
  cluster.Annotate("p", names::kResizeId, "again");
  EXPECT_EQ(ResizeOf(cluster).revision, 2);
}

TEST(Resizing, ANewLeaderGoesOnAfterEachStep) {
  LiveCluster cluster({NodeOf("n1", 1), ProjectOf("default", "1"), SizedPodOf("p", 8000, 50)});
  AskFor(cluster, R"("gpumem": 16000, "gpucores": 25)");
  cluster.ChangeLeader();
  EXPECT_THAT(TakenIn(cluster), Pair(16'000, 152));
  cluster.failure_of_annotations = Unavailable("the API server is away");
  AnswerAsNode(cluster);
  EXPECT_THAT(TakenIn(cluster), Pair(16'000, 152));
  cluster.failure_of_annotations = OkStatus();
  cluster.ChangeLeader();
  EXPECT_THAT(TakenIn(cluster), Pair(16'000, 76));
  cluster.ChangeLeader();
  EXPECT_THAT(TakenIn(cluster), Pair(16'000, 76));
  EXPECT_EQ(cluster.cache().UseOf("default").cores, Percent{25});
}

TEST(Resizing, GrowthStaysBookedWhileItsWriteFailsAndEndsIfThatIsRefused) {
  LiveCluster cluster({NodeOf("n1", 1), SizedPodOf("p", 8000)});
  cluster.failure_of_annotations = Unavailable("no answer");
  AskFor(cluster, R"("gpumem": 16000)");
  cluster.Annotate("p", "amvgpu.io/anything", "else");
  EXPECT_THAT(TakenIn(cluster), Pair(16'000, 30));
  cluster.failure_of_annotations = Invalid("a policy forbids it");
  cluster.Pass(3000);
  EXPECT_THAT(TakenIn(cluster), Pair(8000, 30));
  EXPECT_THAT(cluster.events, ElementsAre(HasSubstr("a policy forbids it")));
}

TEST(Resizing, ARequestThatCannotBeMetChangesNothingAndSaysWhy) {
  struct Case {
    std::vector<json::value> objects;
    std::string request;
    std::string reason;
  };
  const PodOf pod = SizedPodOf("p", 8000);
  const std::string large = R"({"main": {"gpumem": 100000}})";
  const std::vector<Case> cases = {
      {{pod, SizedPodOf("other", 150'000)},
       large,
       "would have 100000 MiB, and other pods leave 46592"},
      {{pod, SizedPodOf("other", 1000, 80)}, R"({"main": {"gpucores": 50}})", "152 CUs"},
      {{pod}, R"({"main": {"gpumem": 200000}})", "has only 196592 MiB"},
      {{PodOf(pod).Annotation(names::kMaxMemory, "16000")}, large, "allows at most 16000 MiB"},
      {{MemoryQuotaOf(20'000), pod}, large, "ResourceQuota leaves it 20000"},
      {{ProjectOf("default", "0.1", R"("limit": {"gpus": "0.25"})"), pod},
       large,
       "quota of project default leaves it 0.25"},
      {{ProjectOf("default", "0.25"), PodOf(pod).Annotation(names::kPreemptible, "false")},
       large,
       "not preemptible"},
      {{pod},
       R"({"side": {"gpumem": 1}})",
       R"(no running container "side" with a GPU; it has main)"},
      {{pod}, R"({"main": {"gpumem": "16Gi"}})", "gpumem, in MiB"},
      {{pod}, R"({"main": {"gpucores": 0}})", "gpucores, in percent"},
      {{pod}, R"({"main": {"memory": 1}})", "the keys are gpumem and gpucores"},
      {{pod}, "16000", "must look like"},
      {{pod}, std::string(20'000, '['), "longer than 16 KiB"}};
  for (const auto& [objects, request, reason] : cases) {
    LiveCluster cluster(Objects{NodeOf("n1", 1)} + objects);
    const auto before = TakenIn(cluster);
    cluster.Annotate("p", names::kResize, request);
    EXPECT_EQ(ResizeOf(cluster).state, ResizeStatus::State::kRefused) << reason;
    EXPECT_THAT(ResizeOf(cluster).message, HasSubstr(reason));
    EXPECT_EQ(TakenIn(cluster), before);
  }
}

TEST(Resizing, APodMayShrinkUnderAQuotaThatItExceeds) {
  LiveCluster cluster({NodeOf("n1", 1), SizedPodOf("p", 8000), MemoryQuotaOf(1000)});
  AskFor(cluster, R"("gpumem": 4000)");
  EXPECT_TRUE(ResizeOf(cluster).is_resizing());
}

TEST(Resizing, TheWebhookRefusesWhatCouldNeverWorkAndDropsACopiedState) {
  const auto review = [](const PodOf& asked) {
    Pod pod = ReadPod(asked);
    const Status status = MutatePod(pod, {}).status();
    return status.ok() ? std::to_string(pod.annotations.size()) : Message(status);
  };
  PodOf pod = SizedPodOf("p", 8000);
  EXPECT_THAT(review(PodOf(pod).Annotation(names::kBurst, "yes")),
              HasSubstr(R"("true" or "false")"));
  EXPECT_THAT(review(PodOf(pod).Annotation(names::kMaxMemory, "16Gi")), HasSubstr("takes no unit"));
  EXPECT_THAT(review(PodOf(pod).Annotation(names::kMaxMemory, "4000")), HasSubstr("at least 8000"));
  for (const char* key : names::kStateOfRunningPod) pod.Annotation(key, "1");
  EXPECT_EQ(review(pod), "0");
}

PodOf BursterOf(const std::string& name) {
  return SizedPodOf(name, 8000).Annotation(names::kBurst, "true");
}

std::int64_t BurstLimitOf(LiveCluster& cluster, const std::string& pod) {
  cluster.Pass(1000);
  return ReadBurstLimit(cluster.Stored(pod)).value_or(MiB{-1}).count;
}

TEST(Bursting, ItsLimitIsItsCeilingOrItsPartOfWhatQuotasLeave) {
  LiveCluster cluster(
      {NodeOf("n1", 1), BursterOf("a"), BursterOf("b").Annotation(names::kMaxMemory, "10000")});
  EXPECT_EQ(BurstLimitOf(cluster, "a"), 196'592 - 8000);
  EXPECT_EQ(BurstLimitOf(cluster, "b"), 2000);
  cluster.Create(ProjectOf("default", "0.1", R"("limit": {"gpus": "0.5"})"));
  EXPECT_NEAR(static_cast<double>(BurstLimitOf(cluster, "a")), (98'304.0 - 16'000) / 2, 100);
  cluster.Create(MemoryQuotaOf(20'000));
  EXPECT_EQ(BurstLimitOf(cluster, "a"), 2000);
  cluster.Annotate("a", names::kBurst, "false");
  EXPECT_EQ(BurstLimitOf(cluster, "a"), -1);
}

TEST(Bursting, ARunningPodFollowsItsOwnersCeiling) {
  const auto owner_with = [](const char* ceiling) {
    json::value owner = ObjectOf("StatefulSet", "web", "{}");
    owner.at("metadata").as_object()["annotations"] = json::object{{names::kMaxMemory, ceiling}};
    return owner;
  };
  LiveCluster cluster({NodeOf("n1", 1), owner_with("10000"), OwnedBy("web", BursterOf("a"))});
  EXPECT_EQ(BurstLimitOf(cluster, "a"), 2000);
  cluster.Create(owner_with("20000"));
  EXPECT_EQ(BurstLimitOf(cluster, "a"), 12'000);
  EXPECT_EQ(ValueOf(cluster.Stored("a").annotations, names::kMaxMemory), "20000");
}

TEST(Bursting, ASiblingsBurstersShareOnlyTheParentsLimit) {
  LiveCluster cluster({NodeOf("n1", 8), ProjectOf("top", "2", R"("limit": {"gpus": "8"})"),
                       ProjectOf("default", "0.1", R"("parent": "top", "limit": {"gpus": "0.5"})"),
                       ProjectOf("other", "1", R"("parent": "top")"), BursterOf("a")});
  const std::int64_t alone = BurstLimitOf(cluster, "a");
  for (const char* name : {"other/b", "other/c"}) cluster.Create(BursterOf(name));
  EXPECT_GT(alone, 80'000);
  EXPECT_EQ(BurstLimitOf(cluster, "a"), alone);
}

TEST(Bursting, ItKeepsNoPodWaitingAndIsEvictedWhenItsNodeSaysSo) {
  LiveCluster cluster({NodeOf("n1", 1), BursterOf("p"), SizedPodOf("new", 180'000)});
  EXPECT_EQ(cluster.PlaceOf("new"), "gpu0");
  cluster.Pass(1000);
  EXPECT_THAT(cluster.evicted, IsEmpty());
  cluster.Annotate("p", names::kBurstOverdue, "container main must hold less");
  cluster.Pass(1000);
  EXPECT_THAT(cluster.evicted, ElementsAre("p"));
}

}  // namespace
}  // namespace amvgpu
