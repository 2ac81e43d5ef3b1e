// hook_bench HOOK: what the hook costs, against no hook in the same run, as lines for table.py.
//
// Two workers, one with the hook, share one CPU and take turns at short batches, so that drift and
// interruptions hit both alike. Now and then one pair differs by 15 % for its whole life, so each
// figure is the median over several such pairs of workers.
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "tests/probe/hip.h"

namespace {

constexpr int kPairsOfWorkers = 7;
constexpr int kPairsOfBatches = 301;
constexpr int kLiveAllocations = 100'000;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "hook_bench: failed to %s\n", what);
  std::exit(2);
}

void AllocateAndFree(size_t bytes) {
  void* memory = nullptr;
  Require(hipMalloc(&memory, bytes) == 0 && hipFree(memory) == 0, "allocate");
}

void AskUnrelatedIoctl() {
  int waiting = 0;
  ioctl(STDIN_FILENO, FIONREAD, &waiting);
}

void StartTrue() {
  const std::array<const char*, 2> arguments = {"/bin/true", nullptr};
  pid_t child = 0;
  Require(posix_spawn(&child, arguments[0], nullptr, nullptr,
                      const_cast<char* const*>(arguments.data()), environ) == 0,
          "start /bin/true");
  waitpid(child, nullptr, 0);
}

// HIP carves small allocations from blocks, so as many again go straight to KFD and fill the
// hook's own table.
void KeepManyAllocations() {
  const int kfd = open("/dev/kfd", O_RDWR);
  for (int i = 0; i < kLiveAllocations; ++i) {
    void* memory = nullptr;
    kfd_ioctl_alloc_memory_of_gpu_args page{
        .size = 4096, .gpu_id = 1000, .flags = KFD_IOC_ALLOC_MEM_FLAGS_VRAM};
    Require(hipMalloc(&memory, 4096) == 0 && ioctl(kfd, AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &page) == 0,
            "fill");
  }
}

struct Case {
  const char* name;
  void (*operation)();
  int batch;
  void (*prepare)() = [] {};
};

// Starting a program comes first: HIP makes the parent larger.
constexpr std::array<Case, 6> kCases = {{
    {"start", StartTrue, 2},
    {"ioctl", AskUnrelatedIoctl, 2000},
    {"small", [] { AllocateAndFree(4096); }, 500},
    {"large", [] { AllocateAndFree(4 << 20); }, 10},
    {"small_of_many", [] { AllocateAndFree(4096); }, 500, KeepManyAllocations},
    {"large_of_many", [] { AllocateAndFree(4 << 20); }, 10},
}};

// Reads case numbers, and answers each with a batch's nanoseconds per operation.
int Work() {
  for (size_t number = 0, prepared = 0; read(STDIN_FILENO, &number, sizeof number) > 0;) {
    const Case& which = kCases.at(number);
    if (std::exchange(prepared, number) != number) which.prepare();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < which.batch; ++i) which.operation();
    const double each =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
        which.batch;
    Require(write(STDIN_FILENO, &each, sizeof each) > 0, "answer");
  }
  return 0;
}

int StartWorker(const char* hook) {
  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "make a socket");
  if (fork() == 0) {
    dup2(ends[1], STDIN_FILENO);
    if (hook != nullptr) setenv("LD_PRELOAD", hook, 1);
    execl("/proc/self/exe", "hook_bench", "--worker", nullptr);
    _exit(2);
  }
  close(ends[1]);
  return ends[0];
}

double TimeBatch(int worker, size_t number) {
  double each = 0;
  Require(write(worker, &number, sizeof number) > 0 && read(worker, &each, sizeof each) > 0,
          "hear from a worker");
  return each;
}

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// One median for each pair of workers.
struct Samples {
  std::vector<double> plain_ns;
  std::vector<double> ratios;
};

void Measure(const std::array<int, 2>& workers, size_t number, Samples& samples) {
  Samples batches;
  for (int pair = 0; pair < kPairsOfBatches; ++pair) {
    std::array<double, 2> times{};
    for (const int side : {pair % 2, 1 - pair % 2})
      times.at(side) = TimeBatch(workers.at(side), number);
    batches.plain_ns.push_back(times[0]);
    batches.ratios.push_back(times[1] / times[0]);
  }
  samples.plain_ns.push_back(Median(batches.plain_ns));
  samples.ratios.push_back(Median(batches.ratios));
}

void Report(const Case& which, const Samples& samples) {
  const double plain = Median(samples.plain_ns);
  const double ratio = Median(samples.ratios);
  const double figure = which.operation == AskUnrelatedIoctl ? plain * (ratio - 1) : ratio;
  std::printf("hook.%s\t%f\tno hook: %.0f ns\n", which.name, figure, plain);
}

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 2, "get the hook's path");
  if (std::string(argv[1]) == "--worker") return Work();
  std::array<Samples, kCases.size()> samples;
  for (int pair = 0; pair < kPairsOfWorkers; ++pair) {
    const std::array workers = {StartWorker(nullptr), StartWorker(argv[1])};
    for (size_t number = 0; number < kCases.size(); ++number)
      Measure(workers, number, samples.at(number));
    for (const int worker : workers) close(worker);
    while (wait(nullptr) > 0) continue;
    std::fputs(pair + 1 < kPairsOfWorkers ? "." : ".\n", stderr);
  }
  for (size_t number = 0; number < kCases.size(); ++number)
    Report(kCases.at(number), samples.at(number));
}
