#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include "tests/probe/hip.h"
#include "tests/probe/steps.h"

namespace amvgpu::probe {
namespace {

// What later steps work on: the latest allocation, stream and virtual-memory objects.
void* memory = nullptr;
HipHandle stream = nullptr;
HipHandle physical = nullptr;
void* range = nullptr;

std::string Result(HipError error, const std::string& reading = "ok") {
  return error == 0 ? reading : hipGetErrorName(error);
}

std::string MiB(size_t bytes) { return std::to_string(bytes >> 20); }

int CurrentDevice() {
  int device = 0;
  hipGetDevice(&device);
  return device;
}

std::string Count(size_t /*unused*/) {
  int count = 0;
  const HipError error = hipGetDeviceCount(&count);
  return Result(error, std::to_string(count));
}

std::string Total(size_t /*unused*/) {
  HipDeviceProperties properties{};
  const HipError error = hipGetDevicePropertiesR0600(&properties, CurrentDevice());
  return Result(error, MiB(properties.total_memory));
}

std::string CuCount(size_t /*unused*/) {
  constexpr int kMultiprocessorCount = 63;
  int count = 0;
  const HipError error = hipDeviceGetAttribute(&count, kMultiprocessorCount, CurrentDevice());
  return Result(error, std::to_string(count));
}

std::string Info(size_t /*unused*/) {
  size_t free = 0;
  size_t total = 0;
  const HipError error = hipMemGetInfo(&free, &total);
  return Result(error, MiB(free) + "/" + MiB(total));
}

std::string TakePercent(size_t percent) {
  size_t free = 0;
  size_t total = 0;
  HipError error = hipMemGetInfo(&free, &total);
  // In halves: on a GPU under 1 GiB, HIP itself refuses one allocation of most of it.
  for (int half = 0; half < 2 && error == 0; ++half)
    error = hipMalloc(&memory, total / 200 * percent);
  return Result(error);
}

std::string Fill(size_t mib) {
  size_t taken = 0;
  while (hipMalloc(&memory, Bytes(mib)) == 0) taken += mib;
  return std::to_string(taken);
}

std::string Race(size_t mib) {
  hipFree(nullptr);  // starts the runtime
  std::atomic<int> winners = 0;
  std::array<std::thread, 8> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      void* mine = nullptr;
      if (hipMalloc(&mine, Bytes(mib)) == 0) ++winners;
    });
  }
  for (std::thread& thread : threads) thread.join();
  return std::to_string(winners) + "/8";
}

std::string Pitch(size_t mib) {
  size_t pitch = 0;
  return Result(hipMallocPitch(&memory, &pitch, Bytes(1), mib));
}

std::string Volume(size_t mib) {
  std::array<size_t, 4> pitched{};
  return Result(hipMalloc3D(pitched.data(), {1024, 1024, mib}));
}

std::string Array(size_t mib) {
  const HipChannelFormat four_floats{32, 32, 32, 32, 2};
  HipHandle array = nullptr;
  return Result(hipMallocArray(&array, &four_floats, 16384, mib * 4, 0));
}

std::string FromPool(size_t mib) {
  HipHandle pool = nullptr;
  hipDeviceGetDefaultMemPool(&pool, CurrentDevice());
  return Result(hipMallocFromPoolAsync(&memory, Bytes(mib), pool, stream));
}

std::string CreatePhysical(size_t mib) {
  const HipAllocationProperties pinned_on_device{1, 0, 1, CurrentDevice(), {}};
  return Result(hipMemCreate(&physical, Bytes(mib), &pinned_on_device, 0));
}

std::string MapPhysical(size_t mib) {
  const HipAccess read_write{1, CurrentDevice(), 3};
  HipError error = hipMemAddressReserve(&range, Bytes(mib), 0, nullptr, 0);
  if (error == 0) error = hipMemMap(range, Bytes(mib), 0, physical, 0);
  return Result(error != 0 ? error : hipMemSetAccess(range, Bytes(mib), &read_write, 1));
}

std::string Prefetch(size_t mib, int device) {
  const HipError error = hipMemPrefetchAsync(memory, Bytes(mib), device, stream);
  return Result(error != 0 ? error : hipStreamSynchronize(stream));
}

std::string FreeHeap(size_t /*unused*/) {
  std::free(memory);
  return "ok";
}

// Bit n of `groups` stands for CUs 32n to 32n+31.
std::string MaskedStream(size_t groups) {
  std::array<std::uint32_t, 10> mask{};
  for (size_t i = 0; i < mask.size(); ++i) mask[i] = (groups >> i & 1) != 0 ? ~0U : 0;
  return Result(hipExtStreamCreateWithCUMask(&stream, mask.size(), mask.data()));
}

}  // namespace

Steps HipSteps() {
  constexpr int kHost = -1;
  return {
      {"count", Count},
      {"device", [](size_t index) { return Result(hipSetDevice(static_cast<int>(index))); }},
      {"total", Total},
      {"cus", CuCount},
      {"info", Info},
      {"reset", [](size_t) { return Result(hipDeviceReset()); }},
      {"malloc", [](size_t mib) { return Result(hipMalloc(&memory, Bytes(mib))); }},
      {"free", [](size_t) { return Result(hipFree(memory)); }},
      {"percent", TakePercent},
      {"fill", Fill},
      {"race", Race},
      {"host", [](size_t mib) { return Result(hipHostMalloc(&memory, Bytes(mib), 0)); }},
      {"fine", [](size_t mib) { return Result(hipExtMallocWithFlags(&memory, Bytes(mib), 1)); }},
      {"pitch", Pitch},
      {"3d", Volume},
      {"array", Array},
      {"async", [](size_t mib) { return Result(hipMallocAsync(&memory, Bytes(mib), stream)); }},
      {"pool", FromPool},
      {"vmm", CreatePhysical},
      {"map", MapPhysical},
      {"unmap", [](size_t mib) { return Result(hipMemUnmap(range, Bytes(mib))); }},
      {"release", [](size_t) { return Result(hipMemRelease(physical)); }},
      {"managed", [](size_t mib) { return Result(hipMallocManaged(&memory, Bytes(mib), 1)); }},
      {"prefetch", [](size_t mib) { return Prefetch(mib, CurrentDevice()); }},
      {"heap",
       [](size_t mib) { return Result((memory = std::malloc(Bytes(mib))) == nullptr ? 2 : 0); }},
      {"heap-free", FreeHeap},
      {"evict", [](size_t mib) { return Prefetch(mib, kHost); }},
      {"stream", [](size_t) { return Result(hipStreamCreate(&stream)); }},
      {"urgent", [](size_t) { return Result(hipStreamCreateWithPriority(&stream, 0, -1)); }},
      {"mask", MaskedStream},
  };
}

}  // namespace amvgpu::probe
