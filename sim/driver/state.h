// The objects that the simulated driver keeps for its clients.
#pragma once

#include <algorithm>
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

// A sparse memory file that clients get descriptors of. It serves mmap and lseek.
class SharedFile {
 public:
  // On failure the result is empty and errno is set.
  static std::optional<SharedFile> Make(Fd file, std::uint64_t bytes);

  // A new open file, for a client. On failure it is empty and errno is set.
  Fd Open() const;
  // Whether any of those still has a descriptor or a mapping, in any process or socket.
  bool IsOpen() const;
  FileId id() const { return id_; }
  int fd() const { return file_.get(); }

 private:
  SharedFile(Fd file, FileId id) : file_(std::move(file)), id_(std::move(id)) {}

  Fd file_;
  FileId id_;
};

// Occupies its GPU's memory while any handle or dma-buf descriptor refers to it.
class Buffer {
 public:
  enum class Place { kVram, kGtt, kOther };

  struct Kind {
    Place place;
    bool prefers_vram = place == Place::kVram;
    bool of_kfd = false;
    bool in_any_region = false;  // and not only in that of its partition
    std::uint32_t kfd_flags = 0;
  };

  // Null if the place, or for VRAM the cgroup's dmem cap, has too little left.
  static std::shared_ptr<Buffer> Allocate(Gpu& gpu, const std::string& cgroup, std::uint64_t size,
                                          Kind kind);
  Buffer(Gpu& on, std::string charged, std::uint64_t bytes, Kind of_kind);
  Buffer(const Buffer&) = delete;
  ~Buffer();

  bool in_vram() const { return kind.place == Place::kVram; }

  Gpu& gpu;
  const std::string cgroup;
  const std::uint64_t size;  // whole pages
  const std::uint64_t map_offset;
  const Kind kind;
  std::optional<SharedFile> dma_buf;  // from its first export on

 private:
  void Count(int sign) const;

  const int region_;
};

// KFD reports free memory in multiples of this.
inline constexpr std::uint64_t kAvailableUnit = 2 << 20;
inline constexpr std::uint64_t kPageBytes = 4096;

inline std::uint64_t RoundUp(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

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

  const std::map<std::uint32_t, Value>& entries() const { return entries_; }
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
  std::uint64_t save_area;  // its address
  std::uint64_t save_area_bytes;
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

// A KFD process. It begins with an open of /dev/kfd and ends with the address space. A secondary
// context is one too: it begins with CREATE_PROCESS on such an open file, and also ends with that.
struct Process {
  static constexpr int kPrimary = -1;

  struct Handle {
    std::shared_ptr<Buffer> buffer;
    std::uint32_t gpu_id;
    bool imported;
    std::set<std::uint32_t> mapped_on;  // GPU ids; unmapping does not take a buffer out of a VM
  };

  // The DRM file whose GPU address space the process uses. KFD keeps it open.
  struct Vm {
    FileId file;
    Fd reference;
  };

  pid_t pid;
  int context = kPrimary;
  Fd address_space;  // /proc/PID/mem
  std::string cgroup;
  HandleTable<Handle> buffers{0};
  HandleTable<Queue> queues{0};
  HandleTable<Event> events{1};
  std::list<Wait> waits;
  std::vector<Subscription> subscriptions;
  std::map<std::uint32_t, Vm> vms;  // by GPU id
  std::set<Card*> keeps_awake;
  // By GPU id: the bytes that it has allocated or migrated, but not those that it has imported.
  std::map<std::uint32_t, std::uint64_t> vram;
  std::map<std::string, std::uint64_t> published;  // its files in sysfs
  // Managed ranges, by address.
  std::map<std::uint64_t, std::shared_ptr<Buffer>> migrated;
  std::map<std::uint64_t, std::uint64_t> pinned_to_host;  // the sizes of those that prefer the host
  std::map<std::uint64_t, std::uint64_t> executable;  // the sizes of those that may be save areas
  Clock::time_point last_active;
  bool is_paused = false;  // its queues occupy no CU

  // False after exit and after exec.
  bool IsAlive() const;
};

// A DRM synchronisation object. Work ends at once, so it has a fence only when it is signalled.
struct Syncobj {
  bool signalled = false;
  std::uint64_t point = 0;

  bool HasReached(std::uint64_t wanted) const { return signalled && point >= wanted; }
  void Reach(std::uint64_t reached) { *this = {true, std::max(point, reached)}; }
};

// A thread blocked in SYNCOBJ_WAIT or SYNCOBJ_TIMELINE_WAIT.
struct SyncobjWait {
  Caller caller;
  std::uint64_t result_address;
  Clock::time_point deadline;
  std::vector<std::pair<std::shared_ptr<Syncobj>, std::uint64_t>> points;
  bool for_all;
};

// One open of a device node, with all its duplicates and mappings.
struct OpenFile {
  dev_t device;
  std::string cgroup;
  SharedFile backing;
  std::weak_ptr<Process> process;  // for /dev/kfd

  // For a DRM node:
  Gpu* gpu = nullptr;
  bool is_card_node = false;  // which is bound to no partition
  std::uint64_t client_id = 0;
  HandleTable<std::shared_ptr<Buffer>> gem{1};
  HandleTable<std::shared_ptr<Syncobj>> syncobjs{1};
  HandleTable<std::uint64_t> contexts{1};  // each with the number of its submissions
  std::list<SyncobjWait> waits;
};

using ProcessMap = std::map<std::pair<pid_t, int>, std::shared_ptr<Process>>;  // by pid and context

// Buffers offered to other processes, by dma-buf inode or IPC token.
struct Exports {
  std::map<FileId, std::shared_ptr<Buffer>> dma_bufs;  // those with open descriptors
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
