// The two files that the daemon mounts into a sliced container. The hook's only public header.
//
// The limits file is text: a version line, then one line for each GPU of the container.
//
//     amvgpu-limits 1
//     gpu id=31412 render=129 memory=17179869184 cus=0-71 xccs=8
//
// `id` is KFD's gpu_id, `render` the render node's minor, `memory` the limit in bytes. `cus` is
// the CU mask, without which the GPU is not masked, and `xccs` the number of its compute dies.
// GPUs that are not listed cannot be used. Every line ends with a line break.
//
// Version 2 allows three more fields. `save-areas=vram` lets the queues' save areas into the slice,
// where they fit. `group=2` says that a mask must enable both CUs of a workgroup processor. `total`
// is the size in bytes that programs are shown, if the slice may grow to that.
//
// In version 2, the second line can be "live length=N sum=N". The plugin may then rewrite the file
// while programs run. The GPUs' lines are the next `length` bytes, and `sum` is their LiveSum, by
// which a reader knows that it has not met a write half way. A process that uses a GPU holds a read
// lock on the byte at offset `sum` for each content that it may still be acting on. So once no
// other byte is locked, all processes keep to the present content.
//
// The ledger is shared by the container's processes. It starts as sizeof(Ledger) zero bytes,
// and the hook makes it longer once a buffer is exported.
// The container can write anything there, so nothing outside it may believe the content.
#pragma once

#include <cstdint>
#include <string_view>

namespace amvgpu::hook {

inline constexpr const char* kLibraryPath = "/usr/local/vgpu/libamvgpu.so";
inline constexpr const char* kLimitsPath = "/run/amvgpu/limits";
inline constexpr const char* kLedgerPath = "/run/amvgpu/ledger";

inline constexpr const char* kLimitsVersionLine = "amvgpu-limits 1";
inline constexpr const char* kLimitsVersion2Line = "amvgpu-limits 2";
inline constexpr std::uint64_t kLedgerVersion = 0x01'7570'6776'6d61;  // "amvgpu", then 1

// The plugin sets it to the same as HSA_CU_MASK. See exports/runtime.cc.
inline constexpr const char* kInitialMaskVariable = "AMVGPU_INITIAL_CU_MASK";

// FNV-1a, in the range from 1 to 2^31.
constexpr std::uint64_t LiveSum(std::string_view lines) {
  std::uint32_t hash = 0x811c9dc5;
  for (const char c : lines) hash = (hash ^ static_cast<unsigned char>(c)) * 0x01000193;
  return (hash >> 1) + 1;
}

inline constexpr int kMaxGpus = 64;
inline constexpr int kMaxProcesses = 1024;

// books/ledger.cc says how the entries are encoded and changed.
struct Ledger {
  struct Account {
    std::uint64_t latest;
    std::uint64_t slots[kMaxProcesses];
  };
  std::uint64_t version;
  std::uint64_t slots_ever_used;
  std::uint64_t gpu_ids[kMaxGpus];  // whose account is which; 0 is free
  Account accounts[kMaxGpus];
};

// What the hook appends to the ledger. books/holdings.cc says how the entries are encoded.
struct Holdings {
  static constexpr int kEntries = 32'000;
  struct Entry {
    std::uint64_t state;
    std::uint64_t dmabuf;
  };
  // These two lie in the ledger's last page, so they read as 0 while the file is still short.
  std::uint64_t is_present;
  std::uint64_t changes;
  Entry entries[kEntries];
};

// The plugin of 0.2.0 cuts a ledger back if it has more than doubled.
static_assert(sizeof(Holdings) + 8192 < sizeof(Ledger));
static_assert(sizeof(Ledger) % 4096 != 0 && sizeof(Ledger) % 4096 + 16 <= 4096);

}  // namespace amvgpu::hook
