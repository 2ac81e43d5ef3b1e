#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace amvgpu {

// Makes calls that may never return, such as those into a hung GPU's driver. Each has a thread of
// its own, and so must own all that it uses. Not thread-safe.
template <typename Result>
class PatientCalls {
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
    for (size_t i = 0; i < calls.size(); ++i) {
      if (hanging_.contains(calls[i].key)) continue;
      std::packaged_task<Result()> task(std::move(calls[i].run));
      answers[i] = task.get_future();
      std::thread(std::move(task)).detach();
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
  std::map<std::string, std::future<Result>> hanging_;
};

}  // namespace amvgpu
