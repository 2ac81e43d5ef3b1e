#include "daemon/allocation/grant_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <thread>

#include "base/collections.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/allocation/claims.h"
#include "daemon/allocation/selinux.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {
namespace {

constexpr std::string_view kFolderVersion = "1";
constexpr int kLimitsVersionOfOurHook = 2;

constexpr size_t kMarkSize = 16;
constexpr mode_t kProgramMode = 0755;
constexpr mode_t kTextMode = 0644;

std::string NewMark() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

// Every user of the container writes to it, and we never read it. A new file, so that whatever the
// container's last run did to the old one ends with that run.
Status CreateLedger(const std::string& path) {
  return CreateAllocatedFile(path, sizeof(hook::Ledger), 0666);
}

// Anything but a number is damage, and is read as this release's version.
Status CheckFolderVersion(const StateLayout& layout) {
  const std::string version(Trim(ReadRegularFile(layout.Version()).value_or("")));
  if (version == kFolderVersion || !ParseNumber<unsigned>(version)) return OkStatus();
  return Invalid(
      "{} has format version {}, and this release knows only {}; run the release that wrote it",
      layout.root, Quote(version), kFolderVersion);
}

StatusOr<Grant> ReadGrantFile(const StateLayout& layout, const std::string& uid) {
  ASSIGN_OR_RETURN(const std::string text, ReadRegularFile(layout.Grant(uid)));
  ASSIGN_OR_RETURN(Grant grant, DecodeGrant(text));
  if (grant.pod_uid != uid) return Invalid("the file belongs to another pod");
  return grant;
}

// Never waits for the other end of a named pipe.
StatusOr<Descriptor> OpenLockFile(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_NONBLOCK | O_CLOEXEC, 0600));
  if (!file) return SystemError("open", path);
  if (!IsRegularFile(path)) return Unavailable("{} is not a file", path);
  return file;
}

Status EnsureFolders(const StateLayout& layout) {
  RETURN_IF_ERROR(EnsureFolder(layout.Hooks(), 0755));
  return EnsureFolder(layout.Pods(), 0700);  // ledgers are writable by all
}

std::string PreloadText() { return fmt::format("{}\n", hook::kLibraryPath); }

}  // namespace

GrantStore::GrantStore(const std::string& folder, const std::string& claim_folder, std::string hook,
                       GrantDefaults defaults)
    : layout_{folder},
      claim_files_{claim_folder.empty() ? folder : claim_folder},
      hook_(std::move(hook)),
      hook_name_(fmt::format("libamvgpu-{:016x}.so", std::hash<std::string>()(hook_))),
      defaults_(defaults),
      mount_(layout_.root),
      claim_mount_(claim_files_.root) {}

StatusOr<std::unique_ptr<GrantStore>> GrantStore::Open(const std::string& folder, std::string hook,
                                                       GrantDefaults defaults,
                                                       const std::string& claim_folder) {
  if (!folder.starts_with('/'))
    return Invalid("--state-dir must be an absolute path, not {}", Quote(folder));
  if (!claim_folder.empty() && !claim_folder.starts_with('/'))
    return Invalid("--claim-files-dir must be an absolute path, not {}", Quote(claim_folder));
  std::unique_ptr<GrantStore> store(
      new GrantStore(folder, claim_folder, std::move(hook), defaults));
  RETURN_IF_ERROR(CheckFolderVersion(store->layout_));
  store->EnsureLayout().IgnoreError();  // Repair reports it
  return store;
}

Status GrantStore::EnsureLayout() const {
  RETURN_IF_ERROR(CheckFolderVersion(layout_));
  RETURN_IF_ERROR(MakeFolders(layout_.root));
  RETURN_IF_ERROR(MakeWayForFile(layout_.Lock()));
  RETURN_IF_ERROR(EnsureFolders(layout_));
  return EnsureFile(layout_.Version(), fmt::format("{}\n", kFolderVersion));
}

// A disk that cannot be written does not fail this: kubelet would fail the pods that are already
// on their way to the node, where they can wait for the disk instead.
StatusOr<GrantStore::Access> GrantStore::Lock(Deadline deadline) {
  std::unique_lock lock(mutex_, deadline);
  if (!lock) {
    return Error(StatusCode::kDeadlineExceeded, "the state folder {} is busy; check its disk",
                 layout_.root);
  }
  if (!IsRegularFile(layout_.Lock())) EnsureLayout().IgnoreError();
  StatusOr<Descriptor> opened = OpenLockFile(layout_.Lock(), O_RDWR | O_CREAT);
  Status writable = opened.status();
  if (!opened.ok()) opened = OpenLockFile(layout_.Lock(), O_RDONLY);
  Descriptor file = std::move(opened).value_or(Descriptor());
  while (file && flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (Clock::now() > deadline) {
      return Error(StatusCode::kDeadlineExceeded,
                   "another plugin instance holds {}; if that lasts, end the process that "
                   "`lslocks` shows for it on the node",
                   layout_.Lock());
    }
    std::this_thread::sleep_for(Duration(1));
  }
  Access access(*this, std::move(lock), std::move(file), std::move(writable));
  RETURN_IF_ERROR(access.CatchUp());
  access.SaveWhatIsDue().IgnoreError();
  return access;
}

Status GrantStore::Repair() {
  if (mount_.IsDetached() || claim_mount_.IsDetached()) {
    return Error(StatusCode::kAborted,
                 "the node's folder {} was deleted or replaced while the plugin had it mounted; "
                 "the plugin restarts by itself to mount it again",
                 mount_.IsDetached() ? layout_.root : claim_files_.root);
  }
  StatusOr<Access> access = Lock(After(std::chrono::seconds(1)));
  Status status = access.ok() ? access->Repair() : access.status();
  if (access.ok()) had_grants_ = !access->grants().empty();
  if (status.code() != StatusCode::kUnavailable && status.code() != StatusCode::kNotFound)
    return status;
  return Unavailable(
      "the state folder is not usable: {}; make the disk of {} writable and free space on it, or "
      "set dp.stateDir to another disk",
      Message(status), layout_.root);
}

Status GrantStore::Access::Repair() {
  const StateLayout& layout = store_.layout_;
  RETURN_IF_ERROR(store_.EnsureLayout());
  RETURN_IF_ERROR(writable_);
  Status status = state().copies.Restore(store_.claim_files_.CdiHook(), kProgramMode).status();
  std::vector<std::string> uids;
  for (const auto& [uid, grant] : grants()) uids.push_back(uid);
  std::set<std::string> due = std::exchange(state().unrepaired, {});
  for (std::string& uid : state().repairs.Next(std::move(uids))) due.insert(std::move(uid));
  for (const std::string& uid : due) {
    const Grant* const grant = Find(grants(), uid);
    if (grant == nullptr) continue;
    Status repaired = EnsureFolder(layout.Pod(uid), 0755);
    if (!ReadGrantFile(layout, uid).ok() || !EnsureMode(layout.Grant(uid), kTextMode).ok())
      state().unsaved.insert(uid);
    repaired.Update(RestoreMountedFiles(WithFileNames(*grant)));
    if (!repaired.ok()) state().unrepaired.insert(uid);
    status.Update(repaired);
  }
  status.Update(SaveWhatIsDue());
  // As large as a ledger. If we die before removing it, RemoveUnusedHooks does.
  const std::string trial = layout.Hook("write-test");
  Status tried = CreateAllocatedFile(trial, sizeof(hook::Ledger), 0600);
  unlink(trial.c_str());
  return tried.ok() ? status : tried;
}

// Under DRA nothing is called before a container restarts, so its files must always be there.
Status GrantStore::Access::RestoreMountedFiles(const Grant& grant) const {
  const StateLayout& layout = store_.FilesOf(grant);
  std::vector<std::string> written;
  const auto restore = [&](const std::string& path, mode_t mode, std::string_view fallback) {
    ASSIGN_OR_RETURN(const bool is_restored, state().copies.Restore(path, mode));
    const bool falls_back = !fallback.empty() && !IsRegularFile(path);
    if (is_restored || falls_back) written.push_back(path);
    return falls_back ? state().copies.Write(path, fallback, mode) : OkStatus();
  };
  Status status = EnsureFolders(layout);
  status.Update(EnsureFolder(layout.Pod(grant.pod_uid), 0755));
  for (const ContainerGrant& container : grant.containers) {
    if (container.whole && container.preloads_hook)
      status.Update(restore(layout.Hook(grant.hook), kProgramMode, store_.hook_));
    if (container.whole) continue;
    for (size_t card = 0; card < container.cards.size(); ++card) {
      status.Update(restore(layout.VramTotal(grant.pod_uid, container.name, card), kTextMode, ""));
      status.Update(restore(layout.VramUse(grant.pod_uid, container.name, card), kTextMode, ""));
    }
    const std::string limits = layout.Limits(grant.pod_uid, container.name);
    const std::string ledger = layout.Ledger(grant.pod_uid, container.name);
    status.Update(restore(limits, kTextMode, ""));
    if (!IsRegularFile(limits)) continue;  // PrepareFiles is still to come
    status.Update(restore(layout.Hook(grant.hook), kProgramMode, store_.hook_));
    status.Update(restore(layout.PreloadList(), kTextMode, PreloadText()));
    const bool is_missing = !IsRegularFile(ledger);
    status.Update(is_missing ? CreateLedger(ledger) : EnsureMode(ledger, 0666));
    if (is_missing && IsRegularFile(ledger)) written.push_back(ledger);
  }
  if (!written.empty()) status.Update(LabelForContainers(written, "/sys"));
  return status;
}

StatusOr<Grants> GrantStore::Snapshot(Deadline deadline) {
  ASSIGN_OR_RETURN(const Access access, Lock(deadline));
  return access.grants();
}

std::vector<std::string> GrantStore::ListPodFolders() const {
  std::vector<std::string> names = ListFolder(layout_.Pods());
  for (std::string& name : ListFolder(claim_files_.Pods())) {
    if (!Contains(names, name)) names.push_back(std::move(name));
  }
  return names;
}

Status GrantStore::Sync(const Grant& grant) const {
  // PreStartContainer writes the other files anew after a reboot.
  for (const std::string& path : {layout_.Grant(grant.pod_uid), layout_.Pod(grant.pod_uid),
                                  FilesOf(grant).Hook(grant.hook)}) {
    if (Exists(path)) RETURN_IF_ERROR(SyncToDisk(path));
  }
  return OkStatus();
}

Status GrantStore::Access::CatchUp() {
  if (!file_ && state().loaded_mark) return OkStatus();
  std::array<char, kMarkSize> buffer{};
  const ssize_t size = file_ ? pread(file_.get(), buffer.data(), buffer.size(), 0) : 0;
  std::string mark(buffer.data(), std::max<ssize_t>(size, 0));
  if (state().loaded_mark == mark) return OkStatus();
  // The other instance writes a mark before it removes a grant. Without one, files were lost.
  RETURN_IF_ERROR(Load(/*trusts_removals=*/HasShape(mark, std::string(kMarkSize, 'h'))));
  state().loaded_mark = std::move(mark);
  return OkStatus();
}

Status GrantStore::Access::Load(bool trusts_removals) {
  const StateLayout& layout = store_.layout_;
  const ShortageWatch shortage;
  Grants loaded;
  std::set<std::string> damaged;
  for (const std::string& uid : ListFolder(layout.Pods())) {
    StatusOr<Grant> grant = ReadGrantFile(layout, uid);
    if (grant.ok()) {
      loaded.emplace(uid, *std::move(grant));
    } else if (grant.status().code() != StatusCode::kNotFound) {
      log::Warning("ignoring {}: {}", layout.Grant(uid), Message(grant.status()));
      damaged.insert(uid);
    }
  }
  if (shortage.happened())
    return Error(StatusCode::kResourceExhausted,
                 "cannot read {}: the plugin is out of file descriptors or memory", layout.Pods());
  for (auto& [uid, grant] : state().grants) {
    if (damaged.contains(uid) || (!trusts_removals && !loaded.contains(uid)))
      state().unsaved.insert(uid);
    if (state().unsaved.contains(uid)) {
      loaded.insert_or_assign(uid, std::move(grant));
    } else if (!loaded.contains(uid)) {
      state().copies.Forget(store_.FilesOf(grant).Pod(uid));
    }
  }
  state().grants = std::move(loaded);
  return OkStatus();
}

// Before the change, so that the other instance reloads even if we die in the middle of it.
Status GrantStore::Access::AnnounceChange() {
  RETURN_IF_ERROR(writable_);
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
  return EnsureFile(store_.layout_.Grant(grant.pod_uid), EncodeGrant(grant));
}

Status GrantStore::Access::SaveWhatIsDue() {
  Status status;
  while (status.ok() && !state().unsaved.empty()) {
    status = Save(grants().at(*state().unsaved.begin()));
    if (status.ok()) state().unsaved.erase(state().unsaved.begin());
  }
  state().save_problem.Report(
      Message(WithContext(status, "cannot save GPU allocations, so they are kept only in memory")));
  return status;
}

void GrantStore::Access::Keep(const Grant& grant) {
  state().grants[grant.pod_uid] = grant;
  state().unsaved.insert(grant.pod_uid);
  SaveWhatIsDue().IgnoreError();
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
  // A copy must stay like the grant that it shares.
  if (!SharesClaims(grant) || FindByClaimId(grants(), grant.claim_id) == nullptr) {
    if (grant.hook == store_.hook_name_) grant.limits_version = kLimitsVersionOfOurHook;
    if (!grant.visible_devices_env)
      grant.visible_devices_env = store_.defaults_.visible_devices_env;
    grant.save_areas_in_vram = store_.defaults_.save_areas_in_vram;
  }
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

void GrantStore::Access::Update(const Grant& grant) {
  if (grants().at(grant.pod_uid) != grant) Keep(grant);
}

Status GrantStore::Access::PrepareHook(const Grant& grant) const {
  FileCopies& copies = state().copies;
  const StateLayout& layout = store_.FilesOf(grant);
  EnsureFolders(layout).IgnoreError();  // the writes below fail for what matters here
  // An older hook that is lost for good is replaced by ours, which reads its formats too.
  const std::string library = layout.Hook(grant.hook);
  RETURN_IF_ERROR(copies.Restore(library, kProgramMode).status());
  if (grant.hook != store_.hook_name_ && IsRegularFile(library)) return OkStatus();
  return copies.Write(library, store_.hook_, kProgramMode);
}

Status GrantStore::Access::PrepareFiles(const Grant& grant, const std::string& container,
                                        const std::string& limits) const {
  const StateLayout& layout = store_.FilesOf(grant);
  FileCopies& copies = state().copies;
  RETURN_IF_ERROR(PrepareHook(grant));
  RETURN_IF_ERROR(copies.Write(layout.PreloadList(), PreloadText(), kTextMode));
  RETURN_IF_ERROR(EnsureFolder(layout.Pod(grant.pod_uid), 0755));
  RETURN_IF_ERROR(copies.Write(layout.Limits(grant.pod_uid, container), limits, kTextMode));
  return CreateLedger(layout.Ledger(grant.pod_uid, container));
}

Status GrantStore::Access::WriteInPlace(const std::string& path, const std::string& content) const {
  RETURN_IF_ERROR(EnsureFolder(FolderOf(path), 0755));
  if (ReadRegularFile(path).value_or(content) != content) RETURN_IF_ERROR(Overwrite(path, content));
  return state().copies.Write(path, content, kTextMode);
}

Status GrantStore::Access::Remove(const std::string& uid) {
  AnnounceChange().IgnoreError();  // removing must work on a full disk
  state().grants.erase(uid);
  state().unsaved.erase(uid);
  Status status;
  for (const StateLayout* layout : {&store_.claim_files_, &store_.layout_}) {
    state().copies.Forget(layout->Pod(uid));
    status.Update(RemoveTree(layout->Pod(uid)));
  }
  return status;
}

void GrantStore::Access::RemoveUnusedHooks() const {
  std::set<std::string> used = {store_.hook_name_, kCdiHookName};
  for (const auto& [uid, grant] : grants()) used.insert(grant.hook);
  for (const StateLayout* layout : {&store_.claim_files_, &store_.layout_}) {
    for (const std::string& name : ListFolder(layout->Hooks())) {
      if (used.contains(name)) continue;
      RemoveTree(layout->Hook(name)).IgnoreError();
      state().copies.Forget(layout->Hook(name));
    }
  }
}

}  // namespace amvgpu
