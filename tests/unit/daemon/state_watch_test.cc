#include "daemon/inventory/state_watch.h"

#include <unistd.h>

#include "base/files.h"
#include "daemon/allocation/folder_mount.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

class StateChecks : public testing::Test {
 protected:
  static Deadline Second(int count) { return Deadline() + std::chrono::seconds(count); }

  // The problem after a check at that second.
  std::string Checked(int second, const Status& outcome) {
    verdict.Begin(Second(second));
    verdict.End(outcome, Second(second));
    return verdict.ProblemAt(Second(second)).message;
  }

  StateVerdict verdict{"/state"};
};

TEST_F(StateChecks, OnlyAFailureThatLastsWithdrawsTheCardsAndOneSuccessOffersThemAgain) {
  const Status full = Unavailable("full");
  EXPECT_EQ(Checked(0, OkStatus()), "");
  EXPECT_EQ(Checked(1, full), "");
  EXPECT_EQ(Checked(2, OkStatus()), "");
  EXPECT_EQ(Checked(3, full), "");
  EXPECT_EQ(Checked(5, full), "full");
  EXPECT_EQ(verdict.ProblemAt(Second(5)).reason, NodeProblem::Reason::kStateFolder);
  EXPECT_FALSE(verdict.NeedsRestart(Second(1000)));
  EXPECT_EQ(Checked(6, OkStatus()), "");
}

TEST_F(StateChecks, APluginThatStartsOnABadDiskOffersNothing) {
  EXPECT_EQ(Checked(0, Unavailable("read-only")), "read-only");
}

TEST_F(StateChecks, ATakenLockCountsOnlyAfterALongTime) {
  const Status taken(StatusCode::kDeadlineExceeded, "taken");
  EXPECT_EQ(Checked(0, taken), "");
  EXPECT_EQ(Checked(14, taken), "");
  EXPECT_EQ(Checked(15, taken), "taken");
}

TEST_F(StateChecks, ACheckThatNeverReturnsIsAProblemUntilItDoes) {
  verdict.Begin(Second(0));
  EXPECT_EQ(verdict.ProblemAt(Second(14)), NodeProblem());
  EXPECT_THAT(verdict.ProblemAt(Second(15)).message, HasSubstr("/state has not answered"));
  verdict.End(OkStatus(), Second(60));
  EXPECT_EQ(verdict.ProblemAt(Second(60)), NodeProblem());
}

TEST_F(StateChecks, ADetachedFolderIsReportedBeforeThePluginRestarts) {
  const Status detached(StatusCode::kAborted, "detached");
  Checked(0, OkStatus());
  Checked(1, detached);
  EXPECT_EQ(Checked(3, detached), "detached");
  EXPECT_FALSE(verdict.NeedsRestart(Second(3)));
  EXPECT_TRUE(verdict.NeedsRestart(Second(5)));
}

TEST(FolderMount, IsDetachedOnceTheNodesFolderIsDeletedMovedOrCovered) {
  const TemporaryFolder root;
  root.Write("my state/version", "1");
  const std::string base = RealPath(root.path());
  const std::string proc = base + "/proc";
  const auto mount_from = [&](const std::string& source) {
    root.Write(
        "proc/self/mountinfo",
        fmt::format("1 0 8:1 / / rw - ext4 sda rw\n2 1 8:1 {} {}/my\\040state rw - ext4 sda rw\n",
                    source, base));
  };
  mount_from("/var/lib/amvgpu");
  ASSERT_EQ(Outcome(MakeFolders(proc + "/1")), "ok");
  ASSERT_EQ(symlink("/", (proc + "/1/root").c_str()), 0);
  const FolderMount mount(base + "/my state", proc);
  const FolderMount no_mount(base, proc);
  EXPECT_FALSE(mount.IsDetached());
  for (const char* source : {"/var/lib/amvgpu//deleted", "/var/lib/amvgpu.old"}) {
    mount_from(source);
    EXPECT_TRUE(mount.IsDetached()) << source;
  }
  mount_from("/var/lib/amvgpu");
  ASSERT_EQ(unlink((proc + "/1/root").c_str()), 0);
  root.Write("proc/1/root" + base + "/my state/version", "1");
  EXPECT_TRUE(mount.IsDetached());
  EXPECT_FALSE(no_mount.IsDetached());
  // As without the node's process ids: process 1 never had this folder.
  EXPECT_FALSE(FolderMount(base + "/my state", proc).IsDetached());
}

}  // namespace
}  // namespace amvgpu
