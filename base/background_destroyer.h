#pragma once

#include <future>
#include <memory>
#include <vector>

namespace amvgpu {

// For objects whose destructors may wait. Its own destructor waits for all of them.
class BackgroundDestroyer {
 public:
  template <typename T>
  void Destroy(std::unique_ptr<T> object) {
    std::erase_if(running_, [](const std::future<void>& it) {
      return it.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    running_.push_back(
        std::async(std::launch::async, [old = std::move(object)]() mutable { old.reset(); }));
  }

 private:
  std::vector<std::future<void>> running_;
};

}  // namespace amvgpu
