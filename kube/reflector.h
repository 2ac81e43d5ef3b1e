#pragma once

#include <absl/container/btree_map.h>

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/log.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "kube/backoff.h"
#include "kube/client.h"

namespace amvgpu::kube {

// The objects that a Reflector follows.
struct Source {
  std::string kind;
  std::string ns;              // empty: all namespaces
  std::string field_selector;  // such as "metadata.name=node1", which RBAC can then name
  // A quiet watch and a silent connection look the same until the server should end the watch. So
  // this is how long a silent connection can go unnoticed.
  std::chrono::seconds longest_watch{30};
  std::string path;  // of its collection, for a custom kind that paths.h does not know
};

// Tells its owner of every change to a collection, as client-go's Reflector does. It lists once and
// then watches. A failed page or watch is resumed where it stopped, after a back-off; it lists
// again only when the server no longer has that version. The handlers run on one thread, and should
// keep only the fields that they need.
class Reflector {
 public:
  struct Handlers {
    std::function<void(const json::value& object)> update;
    std::function<void(const std::string& uid)> remove;
    std::function<void()> listed = [] {};
  };

  struct State {
    std::string kind;
    bool synced = false;  // the first list is complete
    bool fresh = false;   // so is one that began after the last Relist()
    bool absent = false;  // the kind is not installed
    bool stale = false;   // the server has not confirmed the cache for too long
    Duration age{0};      // since the server last did
    std::string failure;  // of the last request; empty if it succeeded
    std::uint64_t lists = 0;
    std::uint64_t failures = 0;
  };

  Reflector(Client& client, Source source, Handlers handlers);

  State state() const;
  bool synced() const { return state().synced; }
  // Fails, with the reason, until the first list is complete and while the cache is stale.
  Status CheckCurrent() const;

  // No handler runs afterwards.
  void Stop() { worker_.Stop(); }

  // Has it list again at once, on a new connection.
  void Relist();

  // A kind that is not installed is looked for once a minute. This has it look now.
  void LookAgain();

 private:
  struct Listing {
    ListCursor cursor;
    size_t path = 0;           // a position in paths_
    bool has_expired = false;  // before; its pages then no longer show that it will ever end
  };

  Duration Step(const std::stop_token& shutdown);
  Status ContinueList(Listing& listing, const std::stop_token& stop);
  Status ConfirmAbsence();
  void FinishList(const Listing& listing, bool absent);
  Status Watch(const std::stop_token& stop);
  void Apply(const json::value& event);
  void NoteSuccess();
  Duration NoteFailure(const Status& failure);

  Client& client_;
  const Source source_;
  const std::vector<std::string> paths_;
  const Handlers handlers_;

  mutable Mutex mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
  Deadline confirmed_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  bool relist_wanted_ ABSL_GUARDED_BY(mutex_) = true;
  std::stop_source interrupt_ ABSL_GUARDED_BY(mutex_);  // ends the current request

  std::optional<Listing> listing_;
  std::uint32_t lists_begun_ = 0;
  absl::btree_map<std::string, std::uint32_t> uids_;  // with `lists_begun_` when each was last seen
  std::string watched_path_;
  std::string version_;      // empty when a list is due
  Deadline not_before_;      // as the server has asked
  Duration watch_delay_{0};  // how much later than asked the last watch ended
  Backoff backoff_{Duration(250), source_.longest_watch * 2 / 3};
  Backoff absence_backoff_{std::chrono::seconds(2), std::chrono::seconds(40)};
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu::kube
