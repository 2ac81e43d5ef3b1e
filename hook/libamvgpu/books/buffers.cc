#include "hook/libamvgpu/books/buffers.h"

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

size_t BufferTable::Home(int fd, std::uint64_t handle) const {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return ((handle ^ static_cast<std::uint64_t>(fd) << 48) * kGoldenRatio) >>
         __builtin_clzl(capacity_ - 1);
}

// The key's entry, or the empty one where it would go.
size_t BufferTable::Locate(int fd, std::uint64_t handle) const {
  size_t index = Home(fd, handle);
  while (entries_[index].pages != 0 &&
         (entries_[index].handle != handle || entries_[index].fd != fd)) {
    index = (index + 1) & (capacity_ - 1);
  }
  return index;
}

// Moves later entries back into the hole, so that no search ends early.
void BufferTable::Erase(size_t index) {
  const size_t mask = capacity_ - 1;
  for (size_t next = (index + 1) & mask; entries_[next].pages != 0; next = (next + 1) & mask) {
    const size_t distance_from_home =
        (next - Home(entries_[next].fd, entries_[next].handle)) & mask;
    if (distance_from_home < ((next - index) & mask)) continue;
    entries_[index] = entries_[next];
    index = next;
  }
  entries_[index].pages = 0;
  --count_;
}

bool BufferTable::Grow() {
  const size_t larger = capacity_ == 0 ? 512 : capacity_ * 2;
  auto* const grown = static_cast<Buffer*>(MapPrivate(larger * sizeof(Buffer)));
  if (grown == nullptr) return false;
  Buffer* const old = entries_;
  const size_t old_capacity = capacity_;
  entries_ = grown;
  capacity_ = larger;
  for (size_t i = 0; i < old_capacity; ++i) {
    if (old[i].pages != 0) entries_[Locate(old[i].fd, old[i].handle)] = old[i];
  }
  Unmap(old, old_capacity * sizeof(Buffer));
  return true;
}

bool BufferTable::Add(const Buffer& buffer) {
  if (count_ >= capacity_ / 2 && !Grow()) return false;
  entries_[Locate(buffer.fd, buffer.handle)] = buffer;
  ++count_;
  return true;
}

Buffer BufferTable::Take(int fd, std::uint64_t handle) {
  if (count_ == 0) return {};
  const size_t index = Locate(fd, handle);
  const Buffer buffer = entries_[index];
  if (buffer.pages != 0) Erase(index);
  return buffer;
}

}  // namespace amvgpu::hook
