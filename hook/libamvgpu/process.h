// Everything that the hook knows in one process.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/books/buffers.h"
#include "hook/libamvgpu/books/ledger.h"
#include "hook/libamvgpu/books/ranges.h"
#include "hook/libamvgpu/config/slices.h"
#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

// Lives in memory that fork wipes, because a child inherits no GPU memory and no queue.
struct Process {
  static constexpr int kMaxQueues = 4096;
  static constexpr int kMaxDrmFiles = 256;

  enum State { kNew, kReady, kMisconfigured };

  // Beside each slice.
  struct GpuState {
    int account;
    std::uint64_t scratch_base;
    int setup_blocks;            // 2 MiB blocks that may still come from the reserve
    std::uint64_t last_refusal;  // in pages; the runtime repeats a refused request
  };

  struct QueueState {
    int fd;
    std::uint32_t id;
    int gpu_plus_one;  // 0 marks a free entry
  };

  // An open DRM file with charged buffers.
  struct DrmFile {
    int fd_plus_one;  // one of its descriptors; 0 marks a free entry
    std::uint64_t identity;
  };

  // What it takes to follow a limits file that changes. See driver/following.h.
  struct Following {
    enum Mode { kNotStarted, kByThread, kAtEachCall, kNever };

    Mode mode;
    // Calls into the driver that are under way, by the parity of `period` at their start.
    int period;
    int calls[2];
    Mutex mutex;  // guards what follows, and Slices::live_sum
    int fd_plus_one;
    std::uint64_t device;  // of the limits file, to tell whether the descriptor is still ours
    std::uint64_t inode;
    std::uint64_t acknowledged_sum;
  };

  // The process's state, configured on first use. Null if the limits cannot be applied.
  static Process* Get();
  // Null until something has used a GPU.
  static Process* IfStarted();

  // An index into the slices, or -1.
  int FindGpu(std::uint64_t gpu_id) const;
  // The same for the GPU whose DRM device has this folder in sysfs.
  int FindGpuOfDevice(std::string_view folder) const;
  bool HasMemoryLimit(int gpu) const { return gpu >= 0 && LimitOf(gpu) != 0; }
  // In bytes. Another thread may change both at any time.
  std::uint64_t LimitOf(int gpu) const { return Load(slices.list[gpu].memory); }
  std::uint64_t TotalOf(int gpu) const {
    const std::uint64_t total = Load(slices.list[gpu].total);
    const std::uint64_t limit = LimitOf(gpu);
    return total > limit ? total : limit;
  }

  // What every allocation touches lies together, from the end of `buffers` to the first slices.
  Buffers buffers;
  Mutex mutex;  // guards `buffers`, `ranges` and the DRM files; never held across a call into the
                // driver
  State state;
  long pid;
  bool faults_migrate;  // XNACK is on
  Following following;
  SharedLedger ledger;
  GpuState gpus[kMaxGpus];
  Slices slices;

  RangeList ranges;
  int drm_files_ever_used;
  DrmFile drm_files[kMaxDrmFiles];

  Mutex masks_mutex;  // guards what follows and the slices' masks, also while one is sent
  int queues_ever_used;
  QueueState queues[kMaxQueues];
  CuMask own_masks[kMaxQueues];  // what the program has asked for; empty stands for all
};

}  // namespace amvgpu::hook
