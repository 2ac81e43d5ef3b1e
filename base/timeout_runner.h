#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace amvgpu {

// Makes calls that may never return, such as those into a hung GPU's driver. They run on other
// threads, and so must own all that they use. A slow one holds up the next for only a moment. Not
// thread-safe.
template <typename Result>
class TimeoutRunner {
 public:
  struct Call {
    std::string key;
    std::function<Result()> run;
  };

  // A result for each call that returns in time. While an earlier call with the same key hangs, no
  // new one starts and none is waited for.
  std::vector<std::optional<Result>> Run(std::vector<Call> calls, Duration patience) {
    const Deadline deadline = After(patience);
    std::erase_if(hanging_, [](const auto& entry) {
      return entry.second.wait_for(Duration(0)) == std::future_status::ready;
    });
    std::vector<std::future<Result>> answers(calls.size());
    const auto queue = std::make_shared<Tasks>();
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!hanging_.contains(calls[i].key))
        answers[i] = queue->tasks.emplace_back(std::move(calls[i].run)).get_future();
    }
    // Starting a thread costs more than a call that does not hang, so one is usually all.
    while (queue->next < queue->tasks.size()) {
      std::packaged_task<void()> serve([queue] {
        for (size_t i = 0; (i = queue->next++) < queue->tasks.size();) queue->tasks[i]();
      });
      const std::future<void> served = serve.get_future();
      std::thread(std::move(serve)).detach();
      served.wait_for(Duration(20));
    }
    std::vector<std::optional<Result>> results(calls.size());
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!answers[i].valid()) continue;
      if (answers[i].wait_until(deadline) == std::future_status::ready) {
        results[i].emplace(answers[i].get());
      } else {
        hanging_[calls[i].key] = std::move(answers[i]);
      }
    }
    return results;
  }

 private:
  struct Tasks {
    std::vector<std::packaged_task<Result()>> tasks;
    std::atomic<size_t> next = 0;
  };

  std::map<std::string, std::future<Result>> hanging_;
};

}  // namespace amvgpu
