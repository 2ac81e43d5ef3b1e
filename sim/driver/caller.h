// The process on the other side of a trapped system call.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <optional>

#include "sim/system.h"

namespace amvgpu::sim {

// Another process's memory. What cannot be read reads as zero.
class Memory {
 public:
  explicit Memory(pid_t thread) : thread_(thread) {}

  size_t Read(std::uint64_t address, void* to, size_t size) const {
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    const ssize_t count = process_vm_readv(thread_, &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : count;
  }

  bool Write(std::uint64_t address, const void* from, size_t size) const {
    const iovec local{const_cast<void*>(from), size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return process_vm_writev(thread_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
  }

  template <typename Value>
  Value Get(std::uint64_t address) const {
    Value value{};
    Read(address, &value, sizeof value);
    return value;
  }

  template <typename Value>
  bool Put(std::uint64_t address, const Value& value) const {
    return Write(address, &value, sizeof value);
  }

 private:
  pid_t thread_;
};

// A thread that waits in a system call for the simulator's answer.
class Caller {
 public:
  Caller(int listener, std::uint64_t call, pid_t thread)
      : listener_(listener), call_(call), thread_(thread) {}

  pid_t thread() const { return thread_; }
  pid_t process() const;
  Memory memory() const { return Memory(thread_); }

  // The file behind one of the caller's descriptors.
  std::optional<FileId> FileOf(int fd) const;

  // Gives the caller a copy of our `fd`, as `number` if that is not -1. Returns it, or -errno.
  int Give(int fd, bool close_on_exec, int number = -1) const;

  // False once a signal has interrupted the call, or the thread has died.
  bool IsWaiting() const;

  // Ends the call with a result, or with -errno.
  void Answer(long result) const;
  void LeaveToKernel() const;

 private:
  int listener_;
  std::uint64_t call_;
  pid_t thread_;
};

}  // namespace amvgpu::sim
