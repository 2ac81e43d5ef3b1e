#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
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
  // new one starts and none is waited for. A call for which there is no thread is not made.
  std::vector<std::optional<Result>> Run(std::vector<Call> calls, Duration patience) {
    const Deadline start = Clock::now();
    const Deadline deadline = start + patience;
    std::erase_if(hanging_, [](const auto& entry) {
      return entry.second.answer.wait_for(Duration(0)) == std::future_status::ready;
    });
    std::vector<std::future<Result>> answers(calls.size());
    std::vector<size_t> positions;  // of each task's call
    const auto queue = std::make_shared<Tasks>();
    for (size_t i = 0; i < calls.size(); ++i) {
      if (hanging_.contains(calls[i].key)) continue;
      answers[i] = queue->tasks.emplace_back(std::move(calls[i].run)).get_future();
      positions.push_back(i);
    }
    // Starting a thread costs more than a call that does not hang, so one is usually all.
    while (queue->next < queue->tasks.size()) {
      std::packaged_task<void()> serve([queue] {
        for (size_t i = 0; (i = queue->next++) < queue->tasks.size();) queue->tasks[i]();
      });
      const std::future<void> served = serve.get_future();
      try {
        std::thread(std::move(serve)).detach();
      } catch (const std::system_error&) {
        for (size_t i = 0; (i = queue->next++) < positions.size();) answers[positions[i]] = {};
        break;
      }
      served.wait_for(Duration(20));
    }
    std::vector<std::optional<Result>> results(calls.size());
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!answers[i].valid()) continue;
      if (answers[i].wait_until(deadline) == std::future_status::ready) {
        results[i].emplace(answers[i].get());
      } else {
        hanging_[calls[i].key] = {std::move(answers[i]), start};
      }
    }
    return results;
  }

  // When the call began that the last Run left hanging, if there is one.
  std::optional<Deadline> HangsSince(const std::string& key) const {
    const auto found = hanging_.find(key);
    return found == hanging_.end() ? std::nullopt : std::optional(found->second.since);
  }

 private:
  struct Hanging {
    std::future<Result> answer;
    Deadline since;
  };
  struct Tasks {
    std::vector<std::packaged_task<Result()>> tasks;
    std::atomic<size_t> next = 0;
  };

  std::map<std::string, Hanging> hanging_;
};

}  // namespace amvgpu
