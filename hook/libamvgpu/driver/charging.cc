#include "hook/libamvgpu/driver/charging.h"

#include <algorithm>
#include <cerrno>

#include "hook/libamvgpu/driver/descriptors.h"
#include "hook/libamvgpu/driver/following.h"
#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

// Enough for new streams and light scratch on a full slice, yet small enough that a program can
// take 90 % of a small one.
std::uint64_t ReserveOf(std::uint64_t limit) {
  const std::uint64_t for_one_stream = std::min(4 * kMiB, limit / 2);
  return std::clamp(limit / 16, for_one_stream, 64 * kMiB);
}

[[gnu::always_inline]] inline bool TryToCharge(Process& process, int gpu, std::uint64_t pages,
                                               Purpose purpose) {
  const std::uint64_t limit = process.LimitOf(gpu);
  const std::uint64_t threshold = limit - (purpose == Purpose::kRuntime ? 0 : ReserveOf(limit));
  return process.ledger.TryCharge(process.gpus[gpu].account, pages, threshold / kPageBytes);
}

std::uint64_t MiBRoundedUp(std::uint64_t pages) {
  constexpr std::uint64_t kPagesPerMiB = kMiB / kPageBytes;
  return (pages + kPagesPerMiB - 1) / kPagesPerMiB;
}

void RefundWhatIsGone(Process& process) {
  ForgetClosedDescriptors(process);
  ForgetUnmappedRanges(process);
}

void LogRefusal(Process& process, int gpu, std::uint64_t pages, Purpose purpose) {
  const std::uint64_t limit = process.LimitOf(gpu);
  const std::uint64_t last =
      __atomic_exchange_n(&process.gpus[gpu].last_refusal, pages, __ATOMIC_RELAXED);
  // The runtime repeats a refused request, and asks for less and less scratch until it fits.
  if (last == pages || (last != 0 && purpose == Purpose::kRuntime)) return;
  Log(Level::kWarning,
      Text(purpose == Purpose::kManaged ? "managed memory or a queue's save area stays on the "
                                          "host, as there is no room"
                                        : "out of memory",
           " on GPU ", gpu, ": ", MiBRoundedUp(pages), " MiB asked, ",
           MiBRoundedUp(ToPages(UsedBytes(process, gpu))), " MiB in use, limit ", limit / kMiB,
           " MiB (the last ", ReserveOf(limit) / kMiB, " are kept for the runtime)"));
}

}  // namespace

[[gnu::hot]] bool Charge(Process& process, int gpu, std::uint64_t pages, Purpose purpose) {
  if (!TryToCharge(process, gpu, pages, purpose)) {
    FollowLimits(process);
    RefundWhatIsGone(process);
    if (!TryToCharge(process, gpu, pages, purpose)) {
      LogRefusal(process, gpu, pages, purpose);
      return false;
    }
  }
  __atomic_store_n(&process.gpus[gpu].last_refusal, 0, __ATOMIC_RELAXED);
  return true;
}

void Refund(Process& process, int gpu, std::uint64_t pages) {
  if (pages != 0) process.ledger.Refund(process.gpus[gpu].account, pages);
}

[[gnu::hot]] void Remember(Process& process, const Key& handle, int gpu, std::uint64_t pages) {
  const Locked locked(process.mutex);
  process.buffers.AddHandle(process.ledger, handle, {process.gpus[gpu].account, pages});
}

[[gnu::hot]] int Free(Process& process, const Call& call, const Key& handle) {
  // Out of the table first: once the driver has freed it, another thread may get the handle.
  process.mutex.Lock();
  const Buffer buffer = process.buffers.TakeHandle(handle);
  process.mutex.Unlock();
  const int result = call.Forward();
  if (buffer.pages == 0) return result;
  const Locked locked(process.mutex);
  if (result == 0) {
    process.buffers.Release(process.ledger, buffer);
  } else {
    process.buffers.AddHandle(process.ledger, handle, buffer);
  }
  return result;
}

std::uint64_t UsedBytes(Process& process, int gpu) {
  RefundWhatIsGone(process);
  return process.ledger.Used(process.gpus[gpu].account) * kPageBytes;
}

std::uint64_t FreeBytes(Process& process, int gpu) {
  FollowLimits(process);
  const std::uint64_t limit = process.LimitOf(gpu);
  const std::uint64_t taken = UsedBytes(process, gpu) + ReserveOf(limit);
  return taken < limit ? limit - taken : 0;
}

ShownMemory MemoryToShow(Process& process, int gpu) {
  FollowLimits(process);
  const std::uint64_t limit = process.LimitOf(gpu);
  const std::uint64_t total = std::max(process.TotalOf(gpu), limit);
  return {total, UsedBytes(process, gpu) + (total - limit)};
}

int RefuseForeignGpu() {
  Log(Level::kError, Text("refused the use of a GPU that is not in ", kLimitsPath));
  return -EPERM;
}

}  // namespace amvgpu::hook
