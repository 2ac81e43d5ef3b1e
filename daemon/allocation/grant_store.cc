#include "daemon/allocation/grant_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <set>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

constexpr std::string_view kFolderVersion = "1";

std::string NewMark() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

// Every user of the container writes to it, and we never read it. A new file, so that whatever the
// container's last run did to the old one ends with that run. Its blocks are taken now: on a full
// disk, the first write to a mapped hole would kill the process.
Status CreateLedger(const std::string& path) {
  unlink(path.c_str());
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file || fchmod(file.get(), 0666) != 0) return SystemError("create", path);
  errno = posix_fallocate(file.get(), 0, sizeof(hook::Ledger));
  if (errno == 0) return OkStatus();
  Status failure = SystemError("create", path);
  unlink(path.c_str());
  return failure;
}

}  // namespace

GrantStore::GrantStore(std::string folder, std::string hook)
    : layout_{std::move(folder)},
      hook_(std::move(hook)),
      hook_name_(fmt::format("libamvgpu-{:016x}.so", std::hash<std::string>()(hook_))),
      state_{.loaded_mark = NewMark()} {}

StatusOr<std::unique_ptr<GrantStore>> GrantStore::Open(const std::string& folder,
                                                       std::string hook) {
  if (!folder.starts_with('/'))
    return Invalid("--state-dir must be an absolute path, not {}", Quote(folder));
  std::unique_ptr<GrantStore> store(new GrantStore(folder, std::move(hook)));
  const StateLayout& layout = store->layout_;
  if (const std::string version = ReadValue(layout.Version()).value_or("");
      !version.empty() && version != kFolderVersion) {
    return Invalid(
        "{} has format version {}, and this release knows only {}; run the release that wrote it",
        folder, Quote(version), kFolderVersion);
  }
  RETURN_IF_ERROR(MakeFolders(layout.Hooks()));
  RETURN_IF_ERROR(MakeFolders(layout.Pods()));
  if (chmod(layout.Pods().c_str(), 0700) != 0)
    return SystemError("protect", layout.Pods());  // ledgers are writable by all
  // A folder without a version is read as this one, so a full disk need not stop us.
  const MutexLock lock(store->mutex_);
  store->state_.save_problem.Report(
      Message(ReplaceFile(layout.Version(), fmt::format("{}\n", kFolderVersion))));
  return store;
}

StatusOr<GrantStore::Access> GrantStore::Lock(Deadline deadline) {
  std::unique_lock lock(mutex_, deadline);
  if (!lock) return Unavailable("the state folder {} is busy", layout_.root);
  Descriptor file(open(layout_.Lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return SystemError("open", layout_.Lock());
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (Clock::now() > deadline)
      return Unavailable("another plugin instance holds {}", layout_.Lock());
    std::this_thread::sleep_for(Duration(1));
  }
  ASSIGN_OR_RETURN(const std::string mark, ReadAll(file, layout_.Lock(), kDefaultFileLimit));
  Access access(*this, std::move(lock), std::move(file));
  if (std::exchange(access.state().loaded_mark, mark) != mark) access.Load();
  access.SaveWhatIsDue();
  return access;
}

StatusOr<Grants> GrantStore::Snapshot(Deadline deadline) {
  ASSIGN_OR_RETURN(const Access access, Lock(deadline));
  return access.grants();
}

Status GrantStore::Sync(const Grant& grant) const {
  // PreStartContainer writes the other files anew after a reboot.
  for (const std::string& path :
       {layout_.Grant(grant.pod_uid), layout_.Pod(grant.pod_uid), layout_.Hook(grant.hook)}) {
    if (Exists(path)) RETURN_IF_ERROR(SyncToDisk(path));
  }
  return OkStatus();
}

void GrantStore::Access::Load() {
  const StateLayout& layout = store_.layout_;
  Grants before = std::exchange(state().grants, {});
  for (const std::string& uid : ListFolder(layout.Pods())) {
    const StatusOr<std::string> text = ReadFile(layout.Grant(uid));
    StatusOr<Grant> grant = text.ok() ? DecodeGrant(*text) : text.status();
    if (grant.ok() && grant->pod_uid == uid) {
      state().grants.emplace(uid, *std::move(grant));
    } else if (grant.status().code() != StatusCode::kNotFound) {
      log::Warning("ignoring {}: {}", layout.Grant(uid),
                   grant.ok() ? "the file belongs to another pod" : Message(grant.status()));
      if (before.contains(uid)) state().unsaved.insert(uid);
    }
  }
  for (const std::string& uid : state().unsaved)
    state().grants.insert_or_assign(uid, std::move(before.at(uid)));
}

// Before the change, so that the other instance reloads even if we die in the middle of it.
Status GrantStore::Access::AnnounceChange() {
  std::string mark = NewMark();
  const auto size = static_cast<ssize_t>(mark.size());
  if (pwrite(file_.get(), mark.data(), mark.size(), 0) != size)
    return SystemError("write", store_.layout_.Lock());
  state().loaded_mark = std::move(mark);
  return OkStatus();
}

Status GrantStore::Access::Save(const Grant& grant) {
  RETURN_IF_ERROR(AnnounceChange());
  RETURN_IF_ERROR(MakeFolders(store_.layout_.Pod(grant.pod_uid)));
  return ReplaceFile(store_.layout_.Grant(grant.pod_uid), EncodeGrant(grant));
}

void GrantStore::Access::SaveWhatIsDue() {
  Status status;
  while (status.ok() && !state().unsaved.empty()) {
    status = Save(grants().at(*state().unsaved.begin()));
    if (status.ok()) state().unsaved.erase(state().unsaved.begin());
  }
  state().save_problem.Report(
      Message(WithContext(status, "cannot save GPU allocations, so they are kept only in memory")));
}

void GrantStore::Access::Keep(const Grant& grant) {
  state().grants[grant.pod_uid] = grant;
  state().unsaved.insert(grant.pod_uid);
  SaveWhatIsDue();
}

StatusOr<const Grant*> GrantStore::Access::Add(Grant grant) {
  const auto has_safe_name = [](const ContainerGrant& container) {
    return IsSafeName(container.name);
  };
  if (!IsSafeName(grant.pod_uid) ||
      !std::all_of(grant.containers.begin(), grant.containers.end(), has_safe_name)) {
    return Invalid("the pod's UID or a container's name cannot be a file name");
  }
  if (grant.hook.empty()) grant.hook = store_.hook_name_;
  grant.sequence = 1;
  for (const auto& [uid, other] : grants())
    grant.sequence = std::max(grant.sequence, other.sequence + 1);
  Keep(grant);
  store_.added_.Notify();
  return &grants().at(grant.pod_uid);
}

void GrantStore::Access::MarkStarted(const std::string& uid) {
  Grant grant = grants().at(uid);
  if (!std::exchange(grant.started, true)) Keep(grant);
}

Status GrantStore::Access::PrepareFiles(const Grant& grant, const std::string& container,
                                        const std::string& limits) const {
  const StateLayout& layout = store_.layout_;
  // An older hook that has gone missing is replaced by ours, which reads the same formats.
  if (grant.hook == store_.hook_name_ || !Exists(layout.Hook(grant.hook))) {
    RETURN_IF_ERROR(ReplaceFile(layout.Hook(grant.hook), store_.hook_, 0755));
  }
  RETURN_IF_ERROR(ReplaceFile(layout.PreloadList(), fmt::format("{}\n", hook::kLibraryPath)));
  RETURN_IF_ERROR(MakeFolders(layout.Pod(grant.pod_uid)));
  RETURN_IF_ERROR(ReplaceFile(layout.Limits(grant.pod_uid, container), limits));
  return CreateLedger(layout.Ledger(grant.pod_uid, container));
}

Status GrantStore::Access::Remove(const std::string& uid) {
  AnnounceChange().IgnoreError();  // removing must work on a full disk
  state().grants.erase(uid);
  state().unsaved.erase(uid);
  return RemoveTree(store_.layout_.Pod(uid));
}

void GrantStore::Access::RemoveUnusedHooks() const {
  std::set<std::string> used = {store_.hook_name_};
  for (const auto& [uid, grant] : grants()) used.insert(grant.hook);
  for (const std::string& name : ListFolder(store_.layout_.Hooks())) {
    if (!used.contains(name)) unlink(store_.layout_.Hook(name).c_str());
  }
}

}  // namespace amvgpu
