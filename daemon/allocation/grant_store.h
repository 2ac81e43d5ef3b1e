#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/change_signal.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/repairing_files.h"
#include "base/turns.h"
#include "daemon/allocation/folder_mount.h"
#include "daemon/allocation/grant.h"
#include "daemon/inventory/options.h"
#include "daemon/inventory/state_layout.h"

namespace amvgpu {

using Grants = std::map<std::string, Grant>;  // by pod UID

// The node's grants, on disk. Every change is atomic. An old and a new plugin share the folder
// during an upgrade, so all access is under a file lock. A grant that cannot be written, as on a
// full or read-only disk, is kept in memory and written at a later access. Thread-safe.
class GrantStore {
  struct State {
    Grants grants;
    std::set<std::string> unsaved;  // pod UIDs
    log::Problem save_problem;
    std::optional<std::string> loaded_mark;  // the lock file's content when `grants` was current
    FileCopies copies;
    std::set<std::string> unrepaired;  // pod UIDs; these do not wait for their turn
    Turns repairs{24};                 // a repair holds the lock, for which kubelet's calls wait
  };

 public:
  // Holds the lock while it lives.
  class Access {
   public:
    const Grants& grants() const { return state().grants; }

    // Gives a new grant its sequence number and the node's defaults, and our hook unless it has
    // one.
    StatusOr<const Grant*> Add(Grant grant);
    void MarkStarted(const std::string& uid);
    // Replaces a grant that exists, unless it is the same.
    void Update(const Grant& grant);

    // Writes the grant's version of the hook.
    Status PrepareHook(const Grant& grant) const;

    // Writes what a sliced container mounts, with an empty ledger. It must not be running.
    Status PrepareFiles(const Grant& grant, const std::string& container,
                        const std::string& limits) const;

    // Writes a file that a container mounts. It stays the same file, so a running container sees
    // the new content.
    Status WriteInPlace(const std::string& path, const std::string& content) const;

    Status Remove(const std::string& uid);
    void RemoveUnusedHooks() const;

   private:
    friend class GrantStore;
    Access(GrantStore& store, std::unique_lock<Mutex> lock, Descriptor file, Status writable)
        : store_(store),
          lock_(std::move(lock)),
          file_(std::move(file)),
          writable_(std::move(writable)) {}

    // The analysis cannot see that this object holds the lock.
    State& state() const ABSL_NO_THREAD_SAFETY_ANALYSIS { return store_.state_; }
    Status CatchUp();
    Status Load(bool trusts_removals);
    Status AnnounceChange();
    Status Save(const Grant& grant);
    Status SaveWhatIsDue();
    void Keep(const Grant& grant);
    Status Repair();
    Status RestoreMountedFiles(const Grant& grant) const;

    GrantStore& store_;
    std::unique_lock<Mutex> lock_;
    Descriptor file_;  // the lock file, if it can be opened at all
    Status writable_;  // whether it is open for writing; if not, no grant is saved
  };

  // Creates the folder if it can, and refuses only one of an unknown format version. For
  // `claim_folder`, see NodeFolders::claim_files.
  static StatusOr<std::unique_ptr<GrantStore>> Open(const std::string& folder, std::string hook,
                                                    GrantDefaults defaults = {},
                                                    const std::string& claim_folder = "");

  // Puts back whatever is missing or damaged, and tests that a new container's files could be
  // written. An error gives the cause and the fix. It is kDeadlineExceeded if the lock is taken,
  // and kAborted if only a new container can reach the node's folder. Cheap enough for every
  // second, because many grants take turns.
  Status Repair();
  // At the last Repair.
  bool had_grants() const { return had_grants_; }

  StatusOr<Access> Lock(Deadline deadline);
  StatusOr<Grants> Snapshot(Deadline deadline);

  // Makes the grant survive a power cut. Slow, so it takes no lock and Allocate never calls it.
  Status Sync(const Grant& grant) const;

  const StateLayout& layout() const { return layout_; }
  const StateLayout& claim_files() const { return claim_files_; }
  // Where the files are that the grant's containers mount.
  const StateLayout& FilesOf(const Grant& grant) const {
    return grant.claim_id.empty() ? layout_ : claim_files_;
  }
  // The names of the pods' folders in both places.
  std::vector<std::string> ListPodFolders() const;
  const ChangeSignal& added() const { return added_; }

 private:
  GrantStore(const std::string& folder, const std::string& claim_folder, std::string hook,
             GrantDefaults defaults);

  Status EnsureLayout() const;

  const StateLayout layout_;
  const StateLayout claim_files_;
  const std::string hook_;
  const std::string hook_name_;
  const GrantDefaults defaults_;
  const FolderMount mount_;
  const FolderMount claim_mount_;
  ChangeSignal added_;
  std::atomic<bool> had_grants_ = false;

  Mutex mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
