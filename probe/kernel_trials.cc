#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "probe/hip.h"
#include "probe/process_stats.h"
#include "probe/trials.h"

namespace probe {
namespace {

// It waits for nothing and its loop is bounded, so no launch of it can hang the card. The result
// cannot be had without the work. With its few registers, its waves can fill a CU.
constexpr const char* kKernelSource = R"(
extern "C" __global__ void stir(unsigned* results, unsigned rounds) {
  unsigned value = threadIdx.x + 1;
  for (unsigned round = 0; round < rounds; ++round) {
    value ^= value << 13;
    value ^= value >> 17;
    value ^= value << 5;
  }
  results[threadIdx.x] = value;
})";
constexpr unsigned kBlockThreads = 256;

unsigned ResultOfThread(unsigned thread, unsigned rounds) {
  unsigned value = thread + 1;
  for (unsigned round = 0; round < rounds; ++round) {
    value ^= value << 13;
    value ^= value >> 17;
    value ^= value << 5;
  }
  return value;
}

// For the current device. Before ROCm 7, HIP's own library has the compiler's functions too.
std::string CompileKernel() {
  const Library compiler({"libhiprtc.so", "libamdhip64.so"});
  void* program = nullptr;
  compiler.Call("hiprtcCreateProgram", &program, kKernelSource, "stir.hip", 0, nullptr, nullptr);
  const char* option = "-O2";
  compiler.Call("hiprtcCompileProgram", program, 1, &option);
  size_t size = 0;
  compiler.Call("hiprtcGetCodeSize", program, &size);
  std::string code(size, '\0');
  compiler.Call("hiprtcGetCode", program, code.data());
  return code;
}

class Kernel {
 public:
  explicit Kernel(const Hip& hip) : hip_(hip), code_(CompileKernel()), stream_(hip.MakeStream()) {
    void* module = nullptr;
    hip.Call("hipModuleLoadData", &module, code_.data());
    hip.Call("hipModuleGetFunction", &function_, module, "stir");
    hip.Call("hipHostMalloc", &results_, kBlockThreads * sizeof(unsigned), 0U);
  }

  // Returns HIP's error.
  int LaunchCooperatively(unsigned blocks) {
    rounds_ = 0;
    return hip_.Try("hipModuleLaunchCooperativeKernel", function_, blocks, 1U, 1U, kBlockThreads,
                    1U, 1U, 0U, stream_, arguments_.data());
  }

  void Launch(unsigned blocks, unsigned rounds) {
    rounds_ = rounds;
    std::fill_n(results_, kBlockThreads, 0);
    hip_.Call("hipModuleLaunchKernel", function_, blocks, 1U, 1U, kBlockThreads, 1U, 1U, 0U,
              stream_, arguments_.data(), nullptr);
  }

  bool IsRunning() const {
    constexpr int kNotReady = 600;
    return hip_.Try("hipStreamQuery", stream_) == kNotReady;
  }

  void Await() const { hip_.Call("hipStreamSynchronize", stream_); }

  void CheckResults() const {
    for (const unsigned thread : {0U, kBlockThreads - 1}) {
      if (results_[thread] != ResultOfThread(thread, rounds_))
        throw Obstacle(results_[thread] == 0 ? "the kernel ended without writing its result"
                                             : "the kernel's result is wrong");
    }
  }

 private:
  const Hip& hip_;
  std::string code_;
  void* stream_;
  void* function_ = nullptr;
  unsigned* results_ = nullptr;
  unsigned rounds_ = 0;
  std::array<void*, 2> arguments_ = {static_cast<void*>(&results_), &rounds_};
};

Slice ReadMaskedSlice() {
  Slice slice = ReadSlice();
  if (slice.cus.empty()) throw Obstacle("the slice has no CU mask");
  return slice;
}

// Several times what the slice holds at once, and about 50 ms of work for it.
void LaunchWork(Kernel& kernel, const Slice& slice) {
  constexpr unsigned kBlocksPerCu = 64;
  constexpr unsigned kRounds = 1 << 16;
  kernel.Launch(kBlocksPerCu * static_cast<unsigned>(slice.cus.size()), kRounds);
}

void SayTimes(Kernel& kernel, const Slice& slice) {
  using Clock = std::chrono::steady_clock;
  constexpr size_t kWarmUps = 3;  // for the card's clock to rise
  std::array<std::uint64_t, kWarmUps + 5> times{};
  for (std::uint64_t& time : times) {
    const Clock::time_point start = Clock::now();
    LaunchWork(kernel, slice);
    kernel.Await();
    time = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start).count();
    kernel.CheckResults();
  }
  std::sort(times.begin() + kWarmUps, times.end());
  Say("fastest-us", times[kWarmUps]);
  Say("median-us", times[(kWarmUps + times.size()) / 2]);
}

}  // namespace

void TryCooperativeLaunch(const Sizes& /*sizes*/) {
  constexpr int kCanCooperate = 10;
  constexpr int kMultiprocessors = 63;
  constexpr int kTooLarge = 720;
  const Hip hip;
  int count = 0;
  hip.Call("hipDeviceGetAttribute", &count, kMultiprocessors, 0);
  Say("multiprocessors", count);
  int can_cooperate = 0;
  hip.Call("hipDeviceGetAttribute", &can_cooperate, kCanCooperate, 0);
  if (can_cooperate == 0) throw Obstacle("HIP has no cooperative launch on this device");

  const Slice slice = ReadMaskedSlice();
  Kernel kernel(hip);
  // By the hardware's figures, because HIP's occupancy is for a CU or a WGP, by release and kernel.
  const auto fitting = static_cast<unsigned>(slice.cus.size() * slice.Property("simd_per_cu") *
                                             slice.Property("max_waves_per_simd") *
                                             slice.Property("wave_front_size") / kBlockThreads);
  Say("fitting", fitting);
  const int error = kernel.LaunchCooperatively(fitting + 1);
  if (error != kTooLarge) Library::Check("hipModuleLaunchCooperativeKernel", error);
  Say("oversized", error == 0 ? "accepted" : "refused");
  kernel.Await();
}

void TimeKernel(const Sizes& /*sizes*/) {
  constexpr int kSampledRuns = 5;
  const Slice slice = ReadMaskedSlice();
  const Hip hip;
  Kernel kernel(hip);
  SayTimes(kernel, slice);

  const ProcessStats stats(hip, slice);
  if (!stats.CuOccupancy())
    throw Obstacle("the kernel has no cu_occupancy for this GPU; Linux 6.12 has it for gfx9 only");
  std::uint64_t peak = 0;
  std::uint64_t samples = 0;
  for (int run = 0; run < kSampledRuns; ++run) {
    for (LaunchWork(kernel, slice); kernel.IsRunning(); ++samples) {
      peak = std::max(peak, stats.CuOccupancy().value_or(0));
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    kernel.Await();
    kernel.CheckResults();
  }
  Say("samples", samples);
  Say("occupancy", peak);
}

void TimeKernelOnFewerCus(const Sizes& /*sizes*/) {
  const Slice slice = ReadMaskedSlice();
  // Whole units leave no compute die empty, and split no WGP.
  const size_t unit = std::max<size_t>(slice.Property("num_xcc"), 1) * slice.CusPerWgp();
  const size_t count = slice.cus.size() / 2 / unit * unit;
  if (count == 0) throw Obstacle("the slice has too few CUs to be halved");
  std::string mask = "0:";
  for (size_t i = 0; i < count; ++i) mask += (i == 0 ? "" : ",") + std::to_string(slice.cus[i]);
  setenv("HSA_CU_MASK", mask.c_str(), /*replace=*/1);
  const Hip hip;
  Kernel kernel(hip);
  SayTimes(kernel, slice);
}

}  // namespace probe
