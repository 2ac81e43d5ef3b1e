// The objects that the simulated driver keeps for its clients.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/driver/caller.h"
#include "sim/machine/machine.h"
#include "sim/system.h"

namespace amvgpu::sim {

using Clock = std::chrono::steady_clock;

// A sparse memory file that clients get descriptors of. It serves mmap and lseek.
class SharedFile {
 public:
  using Id = std::pair<dev_t, ino_t>;

  // On failure the result is empty and errno is set.
  static std::optional<SharedFile> Make(Fd file, std::uint64_t bytes);

  // A new open file, for a client. On failure it is empty and errno is set.
  Fd Open() const;
  // Whether any of those still has a descriptor or a mapping, in any process or socket.
  bool IsOpen() const;
  Id id() const { return id_; }

 private:
  SharedFile(Fd file, Id id) : file_(std::move(file)), id_(std::move(id)) {}

  Fd file_;
  Id id_;
};

// Occupies its GPU's memory while any handle or dma-buf descriptor refers to it.
class Buffer {
 public:
  // Null if `vram` is set and the GPU or the cgroup's dmem cap has too little left.
  static std::shared_ptr<Buffer> Allocate(Gpu& gpu, const std::string& cgroup, std::uint64_t size,
                                          std::uint32_t flags, bool vram);
  Buffer(Gpu& on, std::string charged, std::uint64_t bytes, std::uint32_t kfd_flags, bool in_vram);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  Gpu& gpu;
  const std::string cgroup;
  const std::uint64_t size;
  const std::uint64_t map_offset;
  const std::uint32_t flags;
  const bool vram;
  std::optional<SharedFile> dma_buf;  // from its first export on
};

// Gives out the lowest free number from `first` on, as the kernel does, so handles are reused.
template <typename Value>
class HandleTable {
 public:
  explicit HandleTable(std::uint32_t first) : next_(first) {}

  std::uint32_t Add(Value value) {
    const std::uint32_t handle = freed_.empty() ? next_++ : freed_.extract(freed_.begin()).value();
    entries_.emplace(handle, std::move(value));
    return handle;
  }

  Value* Find(std::uint32_t handle) {
    const auto found = entries_.find(handle);
    return found == entries_.end() ? nullptr : &found->second;
  }

  bool Remove(std::uint32_t handle) {
    return entries_.erase(handle) != 0 && freed_.insert(handle).second;
  }

  std::map<std::uint32_t, Value>& entries() { return entries_; }

 private:
  std::map<std::uint32_t, Value> entries_;
  std::set<std::uint32_t> freed_;
  std::uint32_t next_;
};

struct Queue {
  Gpu* gpu;
  std::uint32_t type;
  std::uint32_t priority;
  std::uint64_t ring;
  std::uint64_t ring_bytes;
  std::uint64_t read_pointer;
  std::vector<bool> cu_mask;  // empty until one is set
  bool waits_for_scratch = false;
};

struct Event {
  bool auto_reset = false;
  bool signalled = false;
  std::uint64_t age = 1;

  void Signal() {
    signalled = true;
    ++age;
  }
};

// A thread blocked in WAIT_EVENTS.
struct Wait {
  struct Item {
    std::uint32_t event;
    std::uint64_t last_age;  // 0: the caller does not track ages
    std::uint64_t age_address;
  };
  Caller caller;
  std::uint64_t result_address;
  Clock::time_point deadline;
  std::vector<Item> items;
  bool for_all;
};

struct Subscription {
  const Card* card;
  Fd socket;
  std::uint64_t mask = 0;
};

// A KFD process. It begins with an open of /dev/kfd and ends with the address space.
struct Process {
  struct Handle {
    std::shared_ptr<Buffer> buffer;
    bool imported;
  };

  pid_t pid;
  Fd address_space;  // /proc/PID/mem
  std::string cgroup;
  HandleTable<Handle> buffers{0};
  HandleTable<Queue> queues{0};
  HandleTable<Event> events{1};
  std::list<Wait> waits;
  std::vector<Subscription> subscriptions;
  std::map<std::uint32_t, std::uint64_t> vram;  // bytes allocated, not imported, by GPU id
  std::map<std::uint32_t, std::uint64_t> published_vram;
  // Managed ranges that were prefetched to a GPU: their sizes, by address.
  std::map<std::uint64_t, std::uint64_t> prefetched;
  std::map<std::uint64_t, std::uint64_t> pinned_to_host;  // the same for those that prefer the host
  Clock::time_point last_active;

  // False after exit and after exec.
  bool IsAlive() const;
};

// One open of a device node, with all its duplicates and mappings.
struct OpenFile {
  dev_t device;
  std::string cgroup;
  SharedFile backing;
  Gpu* gpu = nullptr;              // for a DRM node
  std::weak_ptr<Process> process;  // for /dev/kfd
  HandleTable<std::shared_ptr<Buffer>> gem{1};
};

// Buffers offered to other processes, by dma-buf inode or IPC token.
struct Exports {
  std::map<SharedFile::Id, std::shared_ptr<Buffer>> dma_bufs;  // those with open descriptors
  std::vector<std::weak_ptr<Buffer>> ipc;

  // Returns the caller's new descriptor, or -errno. `flags` may have O_CLOEXEC.
  int ToDescriptor(const Caller& caller, const std::shared_ptr<Buffer>& buffer,
                   std::uint32_t flags);
  // Null if the descriptor is not a dma-buf.
  std::shared_ptr<Buffer> FromDescriptor(const Caller& caller, int fd);
};

// An ioctl, with our copy of its argument.
struct Request {
  const Caller& caller;
  unsigned number;
  std::uint64_t address;
  void* argument;

  template <typename Arguments>
  Arguments& As() const {
    return *static_cast<Arguments*>(argument);
  }
};

}  // namespace amvgpu::sim
