#include <functional>

#include "probe/driver.h"
#include "probe/hip.h"
#include "probe/process_stats.h"
#include "probe/trials.h"

namespace probe {
namespace {

constexpr std::uint64_t kStepMiB = 64;
constexpr size_t kStepBytes = kStepMiB * kMiB;

const char* Outcome(bool granted) { return granted ? "granted" : "refused"; }

// It tells a limit from a full card.
void SayFreeOnDevice(const Driver& driver) {
  if (const std::optional<std::uint64_t> mib = driver.FreeOnDevice()) Say("free", *mib);
}

// `take_step` returns false if it is refused.
void Fill(const Sizes& sizes, const std::function<bool()>& take_step) {
  std::uint64_t granted = 0;
  while (granted <= sizes.limit_mib && take_step()) granted += kStepMiB;
  Say("granted", granted);
  SayFreeOnDevice(Driver(ReadSlice(), Route::kRaw));
}

}  // namespace

void TrySlice(const Sizes& sizes) {
  const Hip hip;
  hip.SayVersions();
  size_t free = 0;
  size_t total = 0;
  hip.Call("hipMemGetInfo", &free, &total);
  Say("free", free / kMiB);
  Say("total", total / kMiB);

  void* within = nullptr;
  void* beyond = nullptr;
  const bool has_within = hip.Allocate("hipMalloc", &within, sizes.limit_mib / 2 * kMiB);
  const bool has_beyond = hip.Allocate("hipMalloc", &beyond, sizes.limit_mib * 3 / 4 * kMiB);
  // A stream's scratch memory and save areas need the room.
  if (has_within) hip.Call("hipFree", within);
  if (has_beyond) hip.Call("hipFree", beyond);
  hip.MakeStream();
  Say("within", Outcome(has_within));
  Say("beyond", Outcome(has_beyond));
}

// One buffer at a time, because at the cap the kernel may evict a buffer to make room for the next.
void TryCap(const Sizes& sizes) {
  if (sizes.beyond_cap_mib == 0) throw Obstacle("the node has no dmem caps");
  const Driver driver(ReadSlice(), Route::kRaw);
  driver.AcquireVm();
  SayFreeOnDevice(driver);
  for (const auto& [name, mib] :
       {std::pair{"within", sizes.limit_mib}, std::pair{"beyond", sizes.beyond_cap_mib}}) {
    const std::optional<std::uint64_t> handle = driver.AllocateInKfd(mib);
    if (handle) driver.FreeInKfd(*handle);
    Say(name, Outcome(handle.has_value()));
  }
}

void FillAsyncPool(const Sizes& sizes) {
  const Hip hip;
  void* const stream = hip.MakeStream();
  Fill(sizes, [&] {
    void* memory = nullptr;
    return hip.Allocate("hipMallocAsync", &memory, kStepBytes, stream);
  });
}

// Only the exported descriptor keeps each buffer.
void FillVirtualMemory(const Sizes& sizes) {
  constexpr int kAsDescriptor = 1;
  constexpr std::uint64_t kNoFlags = 0;
  const struct {
    int type = 1;  // pinned
    int handle_type = kAsDescriptor;
    int location_type = 1;  // a device
    int device = 0;
    char rest[48] = {};
  } properties;
  const Hip hip;
  Fill(sizes, [&] {
    void* handle = nullptr;
    if (!hip.Allocate("hipMemCreate", &handle, kStepBytes, &properties, kNoFlags)) return false;
    int fd = -1;
    hip.Call("hipMemExportToShareableHandle", &fd, handle, kAsDescriptor, kNoFlags);
    hip.Call("hipMemRelease", handle);
    return true;
  });
}

void FillGem(const Sizes& sizes) {
  const Driver driver(ReadSlice(), Route::kLibc);
  Fill(sizes, [&] { return driver.AllocateInDrm(kStepMiB); });
}

// What some releases of ROCr do for each hipMemCreate. Only DRM's handle keeps each buffer.
void FillExported(const Sizes& sizes) {
  const Driver driver(ReadSlice(), Route::kLibc);
  driver.AcquireVm();
  Fill(sizes, [&] {
    const std::optional<std::uint64_t> handle = driver.AllocateInKfd(kStepMiB);
    if (!handle) return false;
    driver.ShareWithDrm(*handle);
    driver.FreeInKfd(*handle);
    return true;
  });
}

// A prefetch over the limit succeeds and moves nothing, so only KFD's counter tells.
void FillManaged(const Sizes& sizes) {
  constexpr unsigned kAttachGlobal = 1;
  const Hip hip;
  void* const stream = hip.MakeStream();
  const ProcessStats stats(hip, ReadSlice());
  Fill(sizes, [&] {
    const std::uint64_t before = stats.VramBytes();
    void* memory = nullptr;
    hip.Call("hipMallocManaged", &memory, kStepBytes, kAttachGlobal);
    hip.Call("hipMemPrefetchAsync", memory, kStepBytes, /*device=*/0, stream);
    hip.Call("hipStreamSynchronize", stream);
    return stats.VramBytes() >= before + kStepBytes / 2;
  });
}

}  // namespace probe
