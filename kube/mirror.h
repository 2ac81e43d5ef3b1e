#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "base/log.h"
#include "base/worker.h"
#include "kube/client.h"

namespace amvgpu::kube {

// Tells its owner of every change to a collection: it lists, then watches, and lists again after
// a gap in the watch and every ten minutes, so a missed deletion heals. The handlers run on one
// thread, and should keep only the fields that they need.
class Mirror {
 public:
  struct Handlers {
    std::function<void(const json::value& object)> update;
    std::function<void(const std::string& uid)> remove;
    std::function<void()> listed = [] {};
  };

  Mirror(Client& client, std::string path, Handlers handlers);

  // Whether the first list is complete.
  bool synced() const { return synced_; }

  // Has it list again at once. It is fresh when a list that began after the call is complete.
  void Relist();
  bool fresh() const;

 private:
  Duration Step(const std::stop_token& shutdown);
  Status List(const std::stop_token& stop);
  void Apply(const json::value& event);

  Client& client_;
  const std::string path_;
  const Handlers handlers_;
  std::atomic<bool> synced_ = false;

  mutable std::mutex mutex_;
  std::stop_source interrupt_;  // guarded by mutex_; ends the current list or watch
  bool fresh_ = false;          // guarded by mutex_

  std::set<std::string> uids_;
  std::string version_;  // empty when a list is due
  Deadline next_list_;
  Duration pause_{0};
  log::Problem problem_;
  Worker worker_;
};

}  // namespace amvgpu::kube
