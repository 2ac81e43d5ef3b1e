// System calls with no libc: they neither touch errno nor come back through our own exports.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "hook/libamvgpu/system/arch.h"

namespace amvgpu::hook {

template <typename Value>
long AsWord(Value value) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// Returns the result, or -errno.
template <typename... Arguments>
long Syscall(long number, Arguments... arguments) {
  const long words[6] = {AsWord(arguments)...};
  return RawSyscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

class File {
 public:
  File(const char* path, int flags, int mode = 0);
  File(const File&) = delete;
  ~File();

  explicit operator bool() const { return fd_ >= 0; }
  // The descriptor, or -errno.
  long fd() const { return fd_; }

  // As much as fits, from `offset` on.
  std::string_view Read(char* buffer, size_t size, long offset = 0) const;

 private:
  long fd_;
};

bool PathExists(const char* path);

// Null on failure. A forked child does not inherit these mappings.
void* MapPrivate(size_t bytes);
void* MapFile(const File& file, size_t bytes);
void Unmap(void* address, size_t bytes);

// Zeroed memory that a forked child finds zeroed again, with every lock in it free.
void* MapWipedOnFork(size_t bytes);

// All zero bytes are an unlocked mutex.
class Mutex {
 public:
  void Lock();
  void Unlock();

 private:
  int state_;
};

class Locked {
 public:
  explicit Locked(Mutex& mutex) : mutex_(mutex) { mutex_.Lock(); }
  Locked(const Locked&) = delete;
  ~Locked() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

template <typename Value>
Value Load(const Value& shared) {
  return __atomic_load_n(&shared, __ATOMIC_SEQ_CST);
}

template <typename Value>
void Store(Value& shared, std::type_identity_t<Value> value) {
  __atomic_store_n(&shared, value, __ATOMIC_SEQ_CST);
}

// Stores `desired` if `shared` is `expected`, and returns whether it did.
template <typename Value>
bool Replace(Value& shared, std::type_identity_t<Value> expected,
             std::type_identity_t<Value> desired) {
  return __atomic_compare_exchange_n(&shared, &expected, desired, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

}  // namespace amvgpu::hook
