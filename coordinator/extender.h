#pragma once

#include <mutex>

#include "base/worker.h"
#include "coordinator/book.h"
#include "kube/client.h"
#include "kube/mirror.h"

namespace amvgpu {

// kube-scheduler's extender: keeps the book current, and answers from it. Thread-safe.
class Extender {
 public:
  explicit Extender(kube::Client& client);
  ~Extender();

  // Fails until nodes and pods have been listed.
  Status Readiness() const;

  // Each takes and gives the JSON of kube-scheduler's verb.
  json::value Filter(const json::value& arguments);
  json::value Prioritize(const json::value& arguments);
  json::value Bind(const json::value& arguments);

 private:
  // Runs `change` on the book, and wakes the keeper if that made room.
  void Change(const std::function<void(Book&)>& change);
  Status BindPod(const Book::PodId& pod, const std::string& node);
  void WakeWaitingPods();
  void CancelFailedBinds();

  kube::Client& client_;
  std::mutex mutex_;
  Book book_;  // guarded by mutex_
  Worker keeper_;
  kube::Mirror nodes_;
  kube::Mirror pods_;
};

}  // namespace amvgpu
