// The node's steps in resizes and bursts, and what it knows of activity.
#include <random>

#include "api/names.h"
#include "api/scale_down.h"
#include "daemon/allocation/decide.h"
#include "daemon/enforcement/activity.h"
#include "daemon/enforcement/dmem.h"
#include "daemon/resizing/burst_step.h"
#include "daemon/resizing/resize_step.h"
#include "model/burst.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

std::string BookingOnGpu0(int mib, int cus) { return fmt::format("gpu0,AMD,{},{}:;", mib, cus); }

// One card, whose containers a test plays.
class ChangingSlices : public testing::Test {
 protected:
  Holders holders() const { return ListHolders(grants, {inventory, pods, checkpoint}); }
  DeviceGrant& CardOf(const std::string& name) {
    return grants.at("uid-" + name).containers[0].cards[0];
  }
  PodReading& ReadingOf(const std::string& name) { return reading.pods["uid-" + name]; }
  void Use(const std::string& name, MiB used) { ReadingOf(name).used[{"main", "gpu0"}] = used; }

  void Admit(const std::string& name, int mib, int percent, int burst_limit = -1) {
    Pod pod =
        MakePod(name, {Asking("main", 1, mib, percent)}, BookingOnGpu0(mib, 304 * percent / 100));
    if (burst_limit >= 0) pod.annotations[names::kBurstLimit] = std::to_string(burst_limit);
    Grant grant = DecideGrant(pod, ReadAllocations(pod).value(), inventory, holders()).value();
    grant.sequence = std::ssize(pods) + 1;
    grants[pod.uid] = grant;
    pods.push_back(pod);
    ReadingOf(name) = {.files_are_current = true, .is_acknowledged = true};
  }

  bool MayStart(const std::string& name) {
    return CheckRoom(grants.at("uid-" + name), holders(), inventory).ok();
  }

  // Of the first pod. Returns "trial", "waits", "done" or the refusal.
  std::string StepTo(int mib, int cus, std::chrono::seconds waited = {}) {
    Grant& grant = grants.at(pods[0].uid);
    const ResizeStatus order{.revision = grant.resize_revision + 1,
                             .to = {.booking = BookingOnGpu0(mib, cus)}};
    grant = StepResize(
        grant, pods[0], order,
        {inventory, holders(), reading.pods.at(pods[0].uid), reading.is_measured, waited});
    EXPECT_EQ(
        DecodeGrant(EncodeGrant({.pod_uid = "u", .hook = "h", .containers = grant.containers}))
            .value()
            .containers,
        grant.containers);
    if (grant.resize_revision != order.revision) return IsOnTrial(grant) ? "trial" : "waits";
    return grant.resize_refusal.empty() ? "done" : grant.resize_refusal;
  }

  StringMap StepAllBursts() {
    return StepBursts(grants, {inventory, pods, holders(), reading, MiB{}});
  }

  Inventory inventory = Offering({Mi300x(0)}, {.reserved_memory = MiB{96'592}});  // offers 100000
  std::vector<Pod> pods;
  Checkpoint checkpoint;
  Grants grants;
  NodeReading reading{.is_measured = true};
};

TEST_F(ChangingSlices, GrowthKeepsItsCusAndAddsFreeOnes) {
  Admit("p", 1000, 10);
  Admit("other", 1000, 50);
  EXPECT_EQ(StepTo(2000, 76), "done");
  EXPECT_EQ(CardOf("p").memory, MiB{2000});
  EXPECT_EQ(FormatCuList(CardOf("p").cus), "0-23,176-223");
}

TEST_F(ChangingSlices, WhatShrinksStaysTakenUntilEveryProcessHasAcknowledgedIt) {
  Admit("p", 90'000, 90);
  EXPECT_EQ(StepTo(1000, 30), "trial");
  EXPECT_EQ(CardOf("p").limit(), MiB{1000});
  EXPECT_EQ(CardOf("p").mask().count(), 24);
  ReadingOf("p").is_acknowledged = false;
  EXPECT_EQ(StepTo(1000, 30), "trial");
  EXPECT_EQ(holders()[0].usage.at("gpu0").memory, MiB{90'000});
  EXPECT_EQ(holders()[0].cus.at("gpu0").count(), 272);
  ReadingOf("p").is_acknowledged = true;
  EXPECT_EQ(StepTo(1000, 30), "done");
  EXPECT_EQ(holders()[0].cus.at("gpu0").count(), 24);
}

TEST_F(ChangingSlices, ARefusalAtAnyStepLeavesTheSliceAsItWas) {
  Admit("p", 8000, 50);
  const DeviceGrant before = CardOf("p");
  EXPECT_EQ(StepTo(4000, 200), "trial");
  Use("p", MiB{4001});  // it has allocated just before it saw the smaller limit
  EXPECT_THAT(StepTo(4000, 200), HasSubstr("it uses 4001 MiB now"));
  EXPECT_EQ(CardOf("p"), before);

  EXPECT_EQ(StepTo(8000, 30), "trial");
  ReadingOf("p").is_acknowledged = false;
  EXPECT_THAT(StepTo(8000, 30, std::chrono::seconds(15)), HasSubstr("it may be stopped"));
  EXPECT_EQ(CardOf("p"), before);

  reading.is_measured = false;
  EXPECT_THAT(StepTo(7000, 152), HasSubstr("does not say how much memory"));
  ReadingOf("p") = ReadLimitsFiles(grants.at("uid-p"), inventory, {}, nullptr, "");
  EXPECT_THAT(StepTo(9000, 152), HasSubstr("the hook of an earlier release"));
  EXPECT_EQ(CardOf("p"), before);
}

TEST_F(ChangingSlices, GrowthWaitsForAPodThatIsStopping) {
  Admit("p", 1000, 10);
  Admit("stopping", 90'000, 80);
  pods[1].deleting = true;
  EXPECT_EQ(StepTo(20'000, 30), "waits");
  EXPECT_EQ(StepTo(1000, 152), "waits");
  EXPECT_THAT(StepTo(1000, 152, std::chrono::seconds(90)),
              HasSubstr("other pods still run on the CUs"));
  pods[1].phase = "Succeeded";
  EXPECT_EQ(StepTo(20'000, 152), "done");
}

TEST_F(ChangingSlices, ALostGrantIsRebuiltWithTheSizeAndTheMaskInEffect) {
  Admit("p", 1000, 10);
  Admit("other", 1000, 50);
  ASSERT_EQ(StepTo(2000, 76), "done");
  Pod pod = pods[0];
  const PodSize to{{{"main", {{names::kGpuMemory, "2000"}, {names::kGpuCores, "25"}}}},
                   BookingOnGpu0(2000, 76)};
  pod.annotations[names::kResizeStatus] =
      EncodeResizeStatus({1, "", ResizeStatus::State::kResizing, "", to, SizeOf(pod), to});
  pod.annotations[names::kResizeApplied] = EncodeResizeReport(ReportOfResize(grants.at("uid-p")));
  ApplySizeInEffect(pod);
  EXPECT_EQ(DecideGrant(pod, ReadAllocations(pod).value(), inventory, {}).value().containers,
            grants.at("uid-p").containers);
}

TEST_F(ChangingSlices, ABurstersOwnCapHasRoomBeforeItsFirstBurst) {
  Admit("burster", 10'000, 10, 999'999);
  Admit("steady", 10'000, 10);
  const auto own_cap = [&](const std::string& name) {
    Grant grant = grants.at("uid-" + name);
    grant.hook = "h";
    return WithWidestBurst(DecodeGrant(EncodeGrant(grant)).value().containers[0])
        .cards[0]
        .most_held();
  };
  EXPECT_EQ(own_cap("burster"), MiB{100'000});
  EXPECT_EQ(own_cap("steady"), MiB{10'000});
}

TEST_F(ChangingSlices, ANewBookingStartsOnlyOnceTheBursterHasGivenWay) {
  Admit("burster", 10'000, 10, 999'999);
  StepAllBursts();
  EXPECT_EQ(CardOf("burster").limit(), MiB{100'000});
  Use("burster", MiB{70'000});
  Admit("new", 50'000, 10);
  EXPECT_FALSE(MayStart("new"));
  EXPECT_THAT(StepAllBursts(),
              ElementsAre(testing::Pair("uid-burster", HasSubstr("at most 50000 MiB"))));
  StepAllBursts();
  EXPECT_FALSE(MayStart("new"));
  Use("burster", MiB{50'000});
  EXPECT_THAT(StepAllBursts(), IsEmpty());
  EXPECT_TRUE(MayStart("new"));
}

TEST_F(ChangingSlices, WhatOneContainerCannotBurstIntoGoesToAnother) {
  Pod& pod =
      pods.emplace_back(MakePod("p", {Asking("main", 1, 8000, 10), Asking("b", 1, 30'000, 10)},
                                BookingOnGpu0(8000, 30) + BookingOnGpu0(30'000, 30)));
  pod.annotations[names::kMaxMemory] = "30000";
  pod.annotations[names::kBurstLimit] = "22000";
  grants[pod.uid] = DecideGrant(pod, ReadAllocations(pod).value(), inventory, {}).value();
  ReadingOf("p") = {.files_are_current = true, .is_acknowledged = true};
  StepAllBursts();
  EXPECT_EQ(CardOf("p").limit(), MiB{30'000});
}

TEST_F(ChangingSlices, ABursterLeavesWhatTheDriverAndOtherProcessesHold) {
  inventory = Offering({Mi300x(0)});
  reading.outside_pods["gpu0"] = MiB{1000};
  Admit("burster", 10'000, 10, 999'999);
  StepAllBursts();
  EXPECT_EQ(CardOf("burster").limit(), MiB{196'592 - 1000 - 360});
}

TEST_F(ChangingSlices, ANewBookingDoesNotCountOnWhatOtherProcessesHold) {
  reading.outside_pods["gpu0"] = MiB{8000};
  Admit("burster", 10'000, 10, 999'999);
  StepAllBursts();
  Use("burster", MiB{92'000});
  Admit("new", 8000, 10);
  for (int i = 0; i < 2; ++i) StepAllBursts();
  EXPECT_FALSE(MayStart("new"));
  Use("burster", MiB{84'000});
  StepAllBursts();
  EXPECT_TRUE(MayStart("new"));
}

TEST_F(ChangingSlices, ASliceThatSharesCusKeepsThemAsItGrows) {
  Admit("p", 1000, 10);
  Admit("other", 1000, 10);
  CardOf("other").cus = CardOf("p").cus;
  const CuSet before = CardOf("p").cus;
  EXPECT_EQ(StepTo(1000, 76), "done");
  EXPECT_EQ(CardOf("p").cus & before, before);
}

TEST_F(ChangingSlices, ARunningPodWithoutAGrantIsRefused) {
  Admit("p", 1000, 10);
  Pod& pod = pods[0];
  pod.annotations[names::kResizeStatus] = EncodeResizeStatus(
      {1, "", ResizeStatus::State::kResizing, "", SizeOf(pod), SizeOf(pod), SizeOf(pod)});
  EXPECT_FALSE(RefuseResizeWithoutGrant(pod).has_value());  // kubelet may yet admit it
  pod.has_sandbox = true;
  pod.annotations[names::kResizeApplied] =
      EncodeResizeReport(RefuseResizeWithoutGrant(pod).value_or(ResizeReport()));
  EXPECT_THAT(ReadResizeReport(pod).refusal, HasSubstr("did not start it"));
  EXPECT_FALSE(OpenResizeOf(pod).has_value());
}

// Each process takes what the limit that it last saw allows, and sees a new one only now and then.
TEST_F(ChangingSlices, BurstersNeverHoldWhatAStartedPodHasBooked) {
  std::mt19937 random(7);
  for (int run = 0; run < 50; ++run) {
    pods.clear();
    grants.clear();
    reading.pods.clear();
    std::map<std::string, MiB> seen_limits;
    for (int step = 0; step < 60; ++step) {
      if (pods.size() < 6 && random() % 6 == 0)
        Admit(std::to_string(pods.size()), 1 + static_cast<int>(random() % 16'000), 10,
              random() % 2 == 0 ? static_cast<int>(random() % 120'000) : -1);
      MiB most_in_use;
      for (const Pod& pod : pods) {
        const std::string& name = pod.name.name;
        Grant& grant = grants.at(pod.uid);
        if (!grant.started && MayStart(name)) grant.started = true;
        if (!seen_limits.contains(name) || random() % 2 == 0 || !grant.started)
          seen_limits[name] = CardOf(name).limit();
        ReadingOf(name).is_acknowledged = seen_limits[name] == CardOf(name).limit();
        if (!grant.started) continue;
        if (random() % 3 == 0)
          Use(name, MiB{static_cast<std::int64_t>(random() % (seen_limits[name].count + 1))});
        most_in_use += std::max(
            {seen_limits[name], CardOf(name).limit(), ReadingOf(name).used[{"main", "gpu0"}]});
      }
      ASSERT_LE(most_in_use, MiB{100'000}) << "run " << run << ", step " << step;
      StepAllBursts();
    }
  }
}

TEST(DivideUnbooked, EachKeepsWhatItHoldsAndTheLargestGivesWayFirst) {
  const auto divide = [](int unbooked, const std::vector<Burster>& bursters) {
    std::vector<std::int64_t> parts;
    for (const MiB part : DivideUnbooked(MiB{unbooked}, bursters)) parts.push_back(part.count);
    return parts;
  };
  EXPECT_THAT(divide(9000, {{MiB{5000}, MiB{9000}}, {MiB{0}, MiB{9000}}}), ElementsAre(7000, 2000));
  EXPECT_THAT(divide(9000, {{MiB{0}, MiB{1000}}, {MiB{0}, MiB{9000}}}), ElementsAre(1000, 8000));
  EXPECT_THAT(divide(5000, {{MiB{6000}, MiB{9000}}, {MiB{1000}, MiB{9000}}}),
              ElementsAre(4000, 1000));
  EXPECT_THAT(divide(-1, {{MiB{6000}, MiB{9000}}}), ElementsAre(0));
  EXPECT_THAT(divide(9000, {{MiB{100}, MiB{9000}, MiB{4500}}, {MiB{0}, MiB{9000}, MiB{4500}}}),
              ElementsAre(4500, 4500));
}

class Activity : public testing::Test {
 protected:
  // Returns for how many seconds the pod has been idle, or -1 if that is unknown.
  Time Look(std::int64_t mib, std::optional<int> busy_cus, int card_percent = 0,
            Time later = 2000) {
    GpuProcess process{.owner = {"uid", "id"}, .vram = {{"gpu0", ToBytes(MiB{mib})}}};
    if (busy_cus) process.busy_cus["gpu0"] = *busy_cus;
    const std::vector<GpuProcess> processes(mib > 0 ? 1 : 0, process);
    now += later;
    activities = NextActivities(activities, {now, shares, processes, {{"card", card_percent}}});
    const std::optional<Time> since = IdleSince(activities, "uid");
    return since ? (now - *since) / 1000 : -1;
  }

  ContainerShares shares = {{.pod_uid = "uid",
                             .container = "main",
                             .runtime_ids = {"id"},
                             .id = "gpu0",
                             .address = "card"}};
  Activities activities;
  Time now = 1'000'000;
};

TEST_F(Activity, ASliceIsIdleWhileItHasNoWavesAndItsMemoryStaysTheSame) {
  EXPECT_EQ(Look(0, 0), 0);
  EXPECT_EQ(Look(0, 0), 2);
  EXPECT_EQ(Look(900, 0), 0);
  EXPECT_EQ(Look(900, 0), 2);
  EXPECT_EQ(Look(900, 8), 0);
  EXPECT_EQ(Look(500, 0), 0);
  EXPECT_EQ(Look(500, 0, /*card_percent=*/40), 0);
  EXPECT_EQ(Look(500, 0), 2);
  EXPECT_EQ(activities.slices.begin()->second.peak, ToBytes(MiB{900}));
}

TEST_F(Activity, WithoutAFigureOrAContainerItIsUnknown) {
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Look(900, std::nullopt), -1);
  shares[0].runtime_ids = {""};
  EXPECT_EQ(Look(0, 0), -1);
}

TEST_F(Activity, ItOutlastsARestartButNotALongAbsence) {
  Look(900, 0);
  activities = DecodeActivities(EncodeActivities(activities));
  EXPECT_EQ(Look(900, 0, 0, 60'000), 60);
  EXPECT_EQ(Look(900, 0, 0, 600'000), 0);
  EXPECT_THAT(DecodeActivities(R"({"version": 1, "slices": [{"uid": 1}, 2]})").slices, IsEmpty());
}

TEST(ScaleDown, AnOperatorsOwnAnnotationIsNeitherChangedNorRemoved) {
  json::object annotations = {{"karpenter.sh/do-not-disrupt", "false"}};
  const auto changes = [&](bool protects) {
    return ScaleDownChanges(
        {{"metadata", json::object{{"annotations", annotations}}}, {"kind", "Node"}}, protects);
  };
  EXPECT_TRUE(changes(false).empty());
  for (const auto& [key, value] : changes(true)) annotations[key] = value;
  EXPECT_EQ(annotations["karpenter.sh/do-not-disrupt"], "false");
  EXPECT_TRUE(changes(true).empty());
  EXPECT_EQ(
      ToText(changes(false)),
      R"({"cluster-autoscaler.kubernetes.io/scale-down-disabled":null,"amvgpu.io/scale-down-guard":null})");
}

}  // namespace
}  // namespace amvgpu
