#pragma once

#include <cstddef>
#include <cstdint>

namespace amvgpu::hook {

struct Buffer {
  std::uint64_t handle;
  int fd;
  int gpu;              // index into the slices
  std::uint64_t pages;  // 0 means no buffer
};

// The charged buffers of this process, by descriptor and handle: a hash table with linear
// probing. Not thread-safe. Starts as zero bytes.
class BufferTable {
 public:
  // The key must be absent. False if there is no memory for the table.
  bool Add(const Buffer& buffer);

  // Removes and returns the buffer; `pages` is 0 if there is none.
  Buffer Take(int fd, std::uint64_t handle);

  // Removes each buffer for which `take` returns true.
  template <typename Predicate>
  void TakeIf(const Predicate& take) {
    for (size_t i = 0; i < capacity_; ++i) {
      while (entries_[i].pages != 0 && take(entries_[i])) Erase(i);
    }
  }

 private:
  size_t Home(int fd, std::uint64_t handle) const;
  size_t Locate(int fd, std::uint64_t handle) const;
  void Erase(size_t index);
  bool Grow();

  Buffer* entries_;
  size_t capacity_;  // a power of two
  size_t count_;
};

}  // namespace amvgpu::hook
