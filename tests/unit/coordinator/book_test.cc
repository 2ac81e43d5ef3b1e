#include "coordinator/book.h"

#include "model/names.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr Deadline kNow{std::chrono::hours(1)};

Pod Waiting(const std::string& name, int mib) {
  Pod pod = MakePod(name, {Asking("main", 1, mib, 10)});
  pod.node = "";
  return pod;
}

class Booked : public testing::Test {
 protected:
  void SetUp() override {
    SetNode("n1", "10");
    SetNode("n2", "10");
  }

  void SetNode(const std::string& name, const std::string& slots) {
    const Tags annotations = {{names::kRegistration, EncodeCards(CardsOf(Offering({Mi300x(0)})))}};
    ASSERT_EQ(Outcome(book.UpdateNode({.uid = name,
                                       .name = name,
                                       .annotations = annotations,
                                       .allocatable = {{names::kGpu, slots}}})),
              "ok");
  }

  std::string Reserve(const Pod& pod, const std::string& node = "n1") {
    book.Filter(pod, {node}, kNow);
    const StatusOr<std::string> allocated = book.Reserve(pod.uid, node, kNow);
    return allocated.value_or(Outcome(allocated));
  }

  Book book;
};

TEST_F(Booked, TwoPodsThatPassedTheFilterTogetherCannotBothGetTheRoom) {
  book.Filter(Waiting("second", 150000), {"n1"}, kNow);
  EXPECT_EQ(Reserve(Waiting("first", 150000)), "gpu0,AMD Instinct MI300X,150000,30:;");
  EXPECT_THAT(Outcome(book.Reserve("uid-second", "n1", kNow)),
              HasSubstr("1/1 CardInsufficientMemory"));
}

TEST_F(Booked, ARepeatedBindBooksOnceAndOnlyThere) {
  const Pod pod = Waiting("p", 150000);
  const std::string first = Reserve(pod);
  EXPECT_THAT(book.Filter(pod, {"n1", "n2"}, kNow).fitting, ElementsAre("n1"));
  EXPECT_EQ(Reserve(pod), first);
  EXPECT_THAT(book.Filter(Waiting("rest", 46592), {"n1"}, kNow).fitting, ElementsAre("n1"));
}

TEST_F(Booked, AReservationEndsOnlyIfThePodWasNeverBound) {
  const std::string allocated = Reserve(Waiting("bound", 150000));
  Reserve(Waiting("failed", 150000), "n2");
  book.UpdatePod(MakePod("bound", {Asking("main", 1, 150000, 10)}, allocated));
  for (const char* uid : {"uid-bound", "uid-failed"})
    book.CancelReservation(uid, kNow + Duration(1));
  EXPECT_THAT(book.Filter(Waiting("next", 150000), {"n1", "n2"}, kNow).fitting, ElementsAre("n2"));
}

TEST_F(Booked, AWaitingPodIsWokenOnceWhenTheHolderHasStopped) {
  Pod holder = MakePod("holder", {Asking("main", 1)}, "gpu0,AMD,196592,304:;");
  book.UpdatePod(holder);
  EXPECT_EQ(book.Filter(Waiting("p", 1), {"n1"}, kNow).reasons.at("n1"),
            "1/1 CardInsufficientMemory");
  holder.deleting = true;
  book.UpdatePod(holder);
  EXPECT_THAT(book.TakePodsThatNowFit(), IsEmpty());
  holder.phase = "Failed";
  book.UpdatePod(holder);
  EXPECT_THAT(book.TakePodsThatNowFit(), ElementsAre(testing::Field(&Book::PodId::uid, "uid-p")));
  EXPECT_THAT(book.TakePodsThatNowFit(), IsEmpty());
}

TEST_F(Booked, ANodeWithoutFreeSlotsGetsNoPodUntilItHasSome) {
  SetNode("n1", "1");
  book.UpdatePod(MakePod("unbooked", {Asking("main", 1)}));
  EXPECT_EQ(book.Filter(Waiting("p", 1), {"n1"}, kNow).reasons.at("n1"),
            "Insufficient amd.com/gpu");
  EXPECT_THAT(book.TakePodsThatNowFit(), IsEmpty());
  SetNode("n1", "10");
  EXPECT_THAT(book.TakePodsThatNowFit(), testing::SizeIs(1));
}

TEST_F(Booked, EditingARunningPodsAnnotationFreesNothing) {
  book.UpdatePod(MakePod("holder", {Asking("main", 1)}, "gpu0,AMD,196592,304:;"));
  book.UpdatePod(MakePod("holder", {Asking("main", 1)}, "junk"));
  EXPECT_THAT(book.Filter(Waiting("p", 1), {"n1"}, kNow).fitting, IsEmpty());
}

TEST_F(Booked, TheNodePolicyPicksTheFavourite) {
  Reserve(Waiting("held", 1), "n2");
  Pod pod = Waiting("p", 1);
  book.Filter(pod, {"n1", "n2"}, kNow);
  EXPECT_EQ(book.Favourite(pod, {"n1", "n2"}), "n2");
  pod.annotations[names::kNodePolicy] = "spread";
  book.Filter(pod, {"n1", "n2"}, kNow);
  EXPECT_EQ(book.Favourite(pod, {"n1", "n2"}), "n1");
}

TEST_F(Booked, ABadRegistrationCostsOnlyItsNode) {
  EXPECT_THAT(Outcome(book.UpdateNode(
                  {.uid = "n1", .name = "n1", .annotations = {{names::kRegistration, "{"}}})),
              HasSubstr("bad JSON"));
  EXPECT_THAT(book.Filter(Waiting("p", 1), {"n1", "n2"}, kNow).fitting, ElementsAre("n2"));
}

}  // namespace
}  // namespace amvgpu
