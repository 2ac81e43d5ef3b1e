#include "daemon/allocation/grant_store.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "tests/unit/shortage.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Deadline Patiently() { return After(std::chrono::seconds(30)); }

Grant MakeGrant(const std::string& uid) {
  return {.pod_uid = uid,
          .pod = {"team", "p"},
          .containers = {{.name = "main",
                          .role = Role::kSidecar,
                          .cards = {{"gpu0", MiB{1024}, Cus{30}, CuRange(8, Cus{24})}}}}};
}

class StateFolder : public testing::Test {
 protected:
  std::unique_ptr<GrantStore> Open(const std::string& hook = "hook one") const {
    return GrantStore::Open(folder.path(), hook).value();
  }

  static Grant Add(GrantStore& store, const std::string& uid) {
    GrantStore::Access access = store.Lock(Patiently()).value();
    const Grant& grant = *access.Add(MakeGrant(uid)).value();
    EXPECT_EQ(Outcome(access.PrepareFiles(grant, "main", "limits")), "ok");
    return grant;
  }

  // Each path with its mode and content. The lock's content is random.
  std::map<std::string, std::string> Contents() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
      const std::string path = entry.path();
      if (BaseName(path) == "lock" && entry.is_regular_file()) continue;
      contents[path] = fmt::format(
          "{:o} {}", static_cast<int>(entry.symlink_status().permissions()),
          entry.is_directory() ? 0 : std::hash<std::string>()(ReadRegularFile(path).value_or("?")));
    }
    return contents;
  }

  TemporaryFolder folder;
};

// What this release writes, every later one must read.
TEST_F(StateFolder, OfFormatVersionOneOpens) {
  folder.Write("version", "1\n");
  folder.Write(
      "pods/a/grant.json",
      R"({"version":1,"uid":"a","namespace":"team","name":"p","sequence":7,"started":true,"sharesCUs":true,
    "placedHere":"gpu0,AMD,1024,30:;","hook":"libamvgpu-1.so","containers":[{"name":"main","role":"sidecar","whole":false,
    "cards":[{"id":"gpu0","memoryMiB":1024,"bookedCUs":30,"cus":"8-31"}]}]})");
  Grant expected = MakeGrant("a");
  expected.sequence = 7;
  expected.started = expected.shares_cus = true;
  expected.placed_here = "gpu0,AMD,1024,30:;";
  expected.hook = "libamvgpu-1.so";
  EXPECT_EQ(Open()->Snapshot(Patiently()).value(), (Grants{{"a", expected}}));
  EXPECT_EQ(DecodeGrant(EncodeGrant(expected)).value(), expected);
}

TEST_F(StateFolder, OfAnUnknownVersionIsRefusedAndLeftAlone) {
  const std::string version = folder.Write("version", "2\n");
  EXPECT_THAT(Outcome(GrantStore::Open(folder.path(), "")), HasSubstr("has format version \"2\""));
  EXPECT_EQ(ReadValue(version), "2");
}

TEST_F(StateFolder, ADamagedGrantCostsOnlyItself) {
  const Grant good = Add(*Open(), "good");
  const std::string text = EncodeGrant(good);
  for (size_t length = 0; length + 1 < text.size(); ++length)
    EXPECT_FALSE(DecodeGrant(text.substr(0, length)).ok());
  folder.Write("pods/cut/grant.json", text.substr(0, 40));
  EXPECT_EQ(Open()->Snapshot(Patiently()).value(), (Grants{{"good", good}}));
}

TEST_F(StateFolder, AGrantThatCannotBeWrittenIsKeptAndWrittenLater) {
  const auto store = Open();
  const std::string obstacle = folder.Write("pods/a", "a file where its folder must go");
  ASSERT_EQ(Outcome(store->Lock(Patiently())->Add(MakeGrant("a"))), "ok");
  Add(*Open(), "b");  // so that `store` reads the folder again
  EXPECT_TRUE(store->Snapshot(Patiently())->contains("a"));
  unlink(obstacle.c_str());
  const Grants grants = store->Snapshot(Patiently()).value();
  EXPECT_EQ(Open()->Snapshot(Patiently()).value(), grants);
}

TEST_F(StateFolder, AGrantThatIsDamagedUnderARunningPluginIsWrittenAgain) {
  const auto store = Open();
  const Grants grants = {{"a", Add(*store, "a")}};
  folder.Write("pods/a/grant.json", "{");
  folder.Write("lock", "");
  EXPECT_EQ(store->Snapshot(Patiently()).value(), grants);
  EXPECT_EQ(Open()->Snapshot(Patiently()).value(), grants);
}

TEST_F(StateFolder, TwoInstancesSeeEachOthersChangesAndTakeTurns) {
  const auto old_instance = Open();
  const auto new_instance = Open();
  EXPECT_EQ(Add(*old_instance, "a").sequence, 1);
  EXPECT_EQ(Add(*new_instance, "b").sequence, 2);
  EXPECT_EQ(Add(*old_instance, "c").sequence, 3);
  const GrantStore::Access held = old_instance->Lock(Patiently()).value();
  EXPECT_THAT(Outcome(new_instance->Lock(Clock::now())),
              HasSubstr("another plugin instance holds"));
}

TEST_F(StateFolder, NamesNeverLeaveIt) {
  EXPECT_THAT(Outcome(Open()->Lock(Patiently())->Add(MakeGrant("../../etc"))),
              HasSubstr("cannot be a file name"));
}

TEST_F(StateFolder, AnOldHookStaysUntouchedUntilItsLastPodEnds) {
  const Grant old_pod = Add(*Open("hook one"), "old");
  const auto upgraded = Open("hook two");
  const Grant new_pod = Add(*upgraded, "new");
  GrantStore::Access access = upgraded->Lock(Patiently()).value();
  ASSERT_EQ(Outcome(access.PrepareFiles(old_pod, "main", "limits")), "ok");
  access.RemoveUnusedHooks();
  EXPECT_EQ(ReadValue(upgraded->layout().Hook(old_pod.hook)), "hook one");
  ASSERT_EQ(Outcome(access.Remove("old")), "ok");
  access.RemoveUnusedHooks();
  EXPECT_THAT(ListFolder(upgraded->layout().Hooks()), ElementsAre(new_pod.hook));
}

TEST_F(StateFolder, EveryPartComesBackWhateverHasTakenItsPlace) {
  Add(*Open("old hook"), "old");
  const auto store = Open();
  Add(*store, "new");
  chmod(folder.Write("hooks/amvgpu-cdi-hook", "program").c_str(), 0755);
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  const std::map<std::string, std::string> intact = Contents();
  const Grants grants = store->Snapshot(Patiently()).value();
  std::vector<std::string> paths = {store->layout().Lock()};
  for (const auto& [path, content] : intact) paths.push_back(path);

  using Replace = void (*)(const std::string&);
  const std::map<std::string, Replace> replacements = {
      {"nothing", [](const std::string&) {}},
      {"a folder", [](const std::string& path) { MakeFolders(path).IgnoreError(); }},
      {"a pipe", [](const std::string& path) { mkfifo(path.c_str(), 0600); }},
      {"a link to itself",
       [](const std::string& path) { std::filesystem::create_symlink(path, path); }},
      {"an empty file", [](const std::string& path) { ReplaceFile(path, "").IgnoreError(); }}};
  for (const std::string& path : paths) {
    for (const auto& [kind, replace] : replacements) {
      // A ledger's content is the container's affair.
      if (path.ends_with(".ledger") && kind == "an empty file") continue;
      SCOPED_TRACE(fmt::format("{} in place of {}", kind, path));
      ASSERT_EQ(Outcome(RemoveTree(path)), "ok");
      replace(path);
      ASSERT_EQ(Outcome(store->Repair()), "ok");
      ASSERT_EQ(Contents(), intact);
    }
  }
  ASSERT_EQ(Outcome(RemoveTree(folder.path())), "ok");
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_EQ(Contents(), intact);
  EXPECT_EQ(Open()->Snapshot(Patiently()).value(), grants);
}

TEST_F(StateFolder, ManyGrantsAreRepairedInTurns) {
  const auto store = Open();
  for (int i = 0; i < 50; ++i) Add(*store, fmt::format("pod{}", i));
  const std::map<std::string, std::string> intact = Contents();
  ASSERT_EQ(Outcome(RemoveTree(store->layout().Pods())), "ok");
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_NE(Contents(), intact);
  for (int i = 0; i < 2; ++i) ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_EQ(Contents(), intact);
}

TEST_F(StateFolder, AFileThatIsCutShortIsRestoredForWhoeverHasItMounted) {
  const auto store = Open();
  Add(*store, "a");
  const std::string limits = store->layout().Limits("a", "main");
  const TemporaryFolder container;
  std::filesystem::create_hard_link(limits, container.path() + "/limits");
  std::filesystem::resize_file(limits, 2);
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_EQ(ReadValue(container.path() + "/limits"), "limits");
}

TEST_F(StateFolder, TheFilesOfClaimsOutliveItAndGoWithTheirGrant) {
  const TemporaryFolder claims;
  const auto store = GrantStore::Open(folder.path(), "hook", {}, claims.path()).value();
  GrantStore::Access access = store->Lock(Patiently()).value();
  Grant by_claim = MakeGrant("a");
  by_claim.claim_id = "a";
  ASSERT_EQ(Outcome(access.PrepareFiles(*access.Add(by_claim).value(), "main", "limits")), "ok");
  ASSERT_EQ(Outcome(RemoveTree(store->layout().Pods())), "ok");
  EXPECT_EQ(ReadValue(store->claim_files().Limits("a", "main")), "limits");
  EXPECT_THAT(store->ListPodFolders(), ElementsAre("a"));
  ASSERT_EQ(Outcome(access.Remove("a")), "ok");
  EXPECT_THAT(store->ListPodFolders(), IsEmpty());
}

TEST_F(StateFolder, WrongModesAndADamagedVersionAreRepaired) {
  const auto store = Open();
  Add(*store, "a");
  const std::map<std::string, std::string> intact = Contents();
  for (const auto& [path, content] : intact) chmod(path.c_str(), 0711);
  folder.Write("version", std::string(2, '\0'));
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_EQ(Contents(), intact);
  folder.Write("version", "damaged");
  EXPECT_EQ(Outcome(GrantStore::Open(folder.path(), "")), "ok");
}

TEST_F(StateFolder, RepairDoesNotBringBackWhatTheOtherInstanceRemoved) {
  const auto store = Open();
  Add(*store, "a");
  ASSERT_EQ(Outcome(Open()->Lock(Patiently())->Remove("a")), "ok");
  ASSERT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_THAT(ListFolder(store->layout().Pods()), IsEmpty());
}

TEST_F(StateFolder, OneThatCannotBeCreatedStillGrantsAndIsWrittenOnceItCan) {
  const std::string obstacle = folder.Write("disk", "a file where a folder must go");
  const auto store = GrantStore::Open(obstacle + "/state", "hook").value();
  EXPECT_THAT(Outcome(store->Repair()), HasSubstr("set dp.stateDir to another disk"));
  ASSERT_EQ(Outcome(store->Lock(Patiently())->Add(MakeGrant("a"))), "ok");
  unlink(obstacle.c_str());
  EXPECT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_TRUE(Exists(store->layout().Grant("a")));
}

TEST_F(StateFolder, RepairFailsWhileThereIsNoRoomForALedger) {
  const auto store = Open();
  std::signal(SIGXFSZ, SIG_IGN);
  Status full;
  {
    const LoweredLimit room(RLIMIT_FSIZE, 4096);
    full = store->Repair();
  }
  EXPECT_THAT(Outcome(full), HasSubstr("free space"));
  EXPECT_EQ(Outcome(store->Repair()), "ok");
  EXPECT_THAT(ListFolder(store->layout().Hooks()), IsEmpty());
}

TEST_F(StateFolder, RepairNamesALockThatIsNeverReleased) {
  const auto other = Open();
  const GrantStore::Access held = other->Lock(Patiently()).value();
  const Status status = Open()->Repair();
  EXPECT_EQ(status.code(), StatusCode::kDeadlineExceeded);
  EXPECT_THAT(Outcome(status), HasSubstr("lslocks"));
}

TEST_F(StateFolder, LooksNeitherEmptyNorDamagedToAPluginWithoutFileDescriptors) {
  const Grants grants = {{"a", Add(*Open(), "a")}};
  const auto store = Open();
  StatusOr<Grants> starved;
  {
    const LoweredLimit descriptors(RLIMIT_NOFILE, 0);
    starved = store->Snapshot(Patiently());
  }
  EXPECT_THAT(Outcome(starved), HasSubstr("out of file descriptors"));
  EXPECT_EQ(store->Snapshot(Patiently()).value(), grants);
}

TEST_F(StateFolder, TheCdiHookIsNoUnusedHook) {
  const auto store = Open();
  folder.Write("hooks/amvgpu-cdi-hook", "program");
  store->Lock(Patiently())->RemoveUnusedHooks();
  EXPECT_TRUE(Exists(store->layout().CdiHook()));
}

// The child adds grants and reports each one that Add returned for, until it is killed.
TEST_F(StateFolder, EveryAcknowledgedGrantSurvivesAKillAtAnyPoint) {
  std::mt19937 random(1);
  std::vector<std::string> acknowledged;
  for (int round = 0; round < 40; ++round) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Descriptor reports(ends[0]);
    const pid_t child = fork();
    if (child == 0) {
      const auto store = Open();
      for (int i = 0;; ++i) {
        Add(*store, fmt::format("{}-{}", round, i));
        if (write(ends[1], "+", 1) != 1) _exit(1);
      }
    }
    close(ends[1]);
    char first = 0;
    ASSERT_EQ(read(reports.get(), &first, 1), 1);
    usleep(static_cast<useconds_t>(random() % 3000));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    for (size_t i = ReadAll(reports, "reports", kDefaultFileLimit)->size() + 1; i-- > 0;)
      acknowledged.push_back(fmt::format("{}-{}", round, i));
  }
  const Grants grants = Open()->Snapshot(Patiently()).value();
  for (const std::string& uid : acknowledged)
    EXPECT_EQ(grants.at(uid).containers, MakeGrant(uid).containers);
}

}  // namespace
}  // namespace amvgpu
