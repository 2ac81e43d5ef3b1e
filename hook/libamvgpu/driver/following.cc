#include "hook/libamvgpu/driver/following.h"

#include <fcntl.h>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): for SIG_SETMASK
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "hook/libamvgpu/driver/ioctl.h"
#include "hook/libamvgpu/system/log.h"
#include "hook/libamvgpu/system/next_symbol.h"

namespace amvgpu::hook {
namespace {

using Following = Process::Following;

void SleepMilliseconds(long count) {
  const timespec pause{.tv_nsec = count * 1'000'000};
  Syscall(SYS_nanosleep, &pause, 0);
}

// A program may close the descriptor, and then get its number for another file. Closing any
// descriptor of the file drops the process's locks, so the hook keeps to this one.
long LimitsDescriptor(Following& following) {
  struct stat file{};
  const long known = following.fd_plus_one - 1;
  if (known >= 0 && Syscall(SYS_fstat, known, &file) == 0 && file.st_dev == following.device &&
      file.st_ino == following.inode)
    return known;
  long fd = Syscall(SYS_openat, AT_FDCWD, kLimitsPath, O_RDONLY | O_CLOEXEC);
  // A program that has closed its standard streams expects to get their numbers back.
  if (const long low = fd; low >= 0 && low <= STDERR_FILENO) {
    fd = Syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    Syscall(SYS_close, low);
  }
  if (fd >= 0) Syscall(SYS_fstat, fd, &file);
  following.fd_plus_one = static_cast<int>(fd < 0 ? 0 : fd + 1);
  following.device = file.st_dev;
  following.inode = file.st_ino;
  return fd;
}

// A length of 0 reaches to the end. These locks belong to the process: a forked child has none.
void SetLimitsLock(long fd, short type, std::uint64_t start, std::uint64_t length) {
  const flock lock{.l_type = type,
                   .l_whence = SEEK_SET,
                   .l_start = static_cast<off_t>(start),
                   .l_len = static_cast<off_t>(length)};
  Syscall(SYS_fcntl, fd, F_SETLK, &lock);
}

std::string_view ReadLimits(long fd, char* buffer, size_t size) {
  const long count = Syscall(SYS_pread64, fd, buffer, size, 0);
  return {buffer, count < 0 ? 0 : static_cast<size_t>(count)};
}

void Adopt(Process& process, const Slices& read) {
  for (int i = 0; i < read.count; ++i) {
    const Slice& wanted = read.list[i];
    const int gpu = process.FindGpu(wanted.gpu_id);
    if (gpu < 0) continue;
    Slice& slice = process.slices.list[gpu];
    Store(slice.total, wanted.total);
    if (__atomic_exchange_n(&slice.memory, wanted.memory, __ATOMIC_SEQ_CST) != wanted.memory)
      Log(Level::kInfo, Text("GPU ", gpu, " is now limited to ", wanted.memory / kMiB, " MiB"));
    ChangeMask(process, gpu, wanted);
  }
  Store(process.slices.live_sum, read.live_sum);
}

// The caller holds the mutex. The lock comes before the read that counts, so that the plugin sees
// it for any content that the process goes on to use.
bool ReadAndAdopt(Process& process) {
  struct Scratch {
    char text[kLongestLimitsFile];
    Slices slices;
  };
  const long fd = LimitsDescriptor(process.following);
  char start[96];
  const std::uint64_t sum = StatedLiveSum(ReadLimits(fd, start, sizeof start));
  if (sum == 0) return false;
  if (Load(process.following.mode) == Following::kByThread) SetLimitsLock(fd, F_RDLCK, sum, 1);
  if (sum == process.slices.live_sum) return false;
  auto* const scratch = static_cast<Scratch*>(MapPrivate(sizeof(Scratch)));
  if (scratch == nullptr) return false;
  const std::string_view text = ReadLimits(fd, scratch->text, sizeof scratch->text);
  const bool is_new =
      StatedLiveSum(text) == sum && IsWhole(text) && ParseLimitsFile(text, scratch->slices);
  if (is_new) Adopt(process, scratch->slices);
  Unmap(scratch, sizeof(Scratch));
  Store(process.following.acknowledged_sum, 0);  // even if it has failed, one more byte is locked
  return is_new;
}

// Unlocks the bytes of earlier contents, once the calls that began under them have returned.
void Acknowledge(Process& process) {
  Following& following = process.following;
  following.mutex.Lock();
  const std::uint64_t sum = process.slices.live_sum;
  const bool is_due =
      __atomic_exchange_n(&following.acknowledged_sum, sum, __ATOMIC_SEQ_CST) != sum;
  following.mutex.Unlock();
  if (!is_due) return;
  const int ended = __atomic_fetch_add(&following.period, 1, __ATOMIC_SEQ_CST) & 1;
  while (Load(following.calls[ended]) != 0) SleepMilliseconds(1);
  const Locked locked(following.mutex);
  if (following.acknowledged_sum != sum) return;
  const long fd = LimitsDescriptor(following);
  SetLimitsLock(fd, F_RDLCK, sum, 1);
  SetLimitsLock(fd, F_UNLCK, 0, sum);
  SetLimitsLock(fd, F_UNLCK, sum + 1, 0);
}

[[noreturn]] void* Follow(void* argument) {
  Process& process = *static_cast<Process*>(argument);
  Syscall(SYS_prctl, /*PR_SET_NAME*/ 15, "amvgpu-limits");
  while (true) {
    SleepMilliseconds(250);
    FollowLimits(process);
    Acknowledge(process);
  }
}

// The thread must take none of the program's signals. 32 to 34 are libc's own, which it sends to
// every thread for such calls as setuid.
bool StartThread(Process& process) {
  using Create = int(unsigned long*, const void*, void* (*)(void*), void*);
  auto* const create = reinterpret_cast<Create*>(FindNextSymbol("pthread_create"));
  if (create == nullptr) return false;
  const std::uint64_t blocked = ~(std::uint64_t{0b111} << 31);
  std::uint64_t before = 0;
  Syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &before, sizeof blocked);
  unsigned long thread = 0;
  const bool has_started = create(&thread, nullptr, Follow, &process) == 0;
  Syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, 0, sizeof before);
  return has_started;
}

[[gnu::noinline]] void CatchUp(Process& process) {
  Following& following = process.following;
  const Locked locked(following.mutex);
  if (following.mode == Following::kNotStarted) {
    Store(following.mode, process.slices.live_sum == 0 ? Following::kNever
                          : StartThread(process)       ? Following::kByThread
                                                       : Following::kAtEachCall);
    if (following.mode == Following::kByThread)
      SetLimitsLock(LimitsDescriptor(following), F_RDLCK, process.slices.live_sum, 1);
  }
  if (following.mode != Following::kNever) ReadAndAdopt(process);
}

}  // namespace

bool FollowLimits(Process& process) {
  if (Load(process.slices.live_sum) == 0) return false;
  const Locked locked(process.following.mutex);
  return ReadAndAdopt(process);
}

[[gnu::hot]] CallUnderLimits::CallUnderLimits(Process& process)
    : calls_(process.following.calls[Load(process.following.period) & 1]) {
  __atomic_fetch_add(&calls_, 1, __ATOMIC_SEQ_CST);
  const Following::Mode mode = Load(process.following.mode);
  if (mode == Following::kNotStarted || mode == Following::kAtEachCall) CatchUp(process);
}

}  // namespace amvgpu::hook
