#include "sim/supervisor/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <stdexcept>
#include <vector>

namespace amvgpu::sim {
namespace {

using Program = std::vector<sock_filter>;

sock_filter Statement(__u16 code, __u32 operand) { return {code, 0, 0, operand}; }
sock_filter Jump(__u16 test, __u32 operand, __u8 if_true, __u8 if_false) {
  return {static_cast<__u16>(BPF_JMP | test), if_true, if_false, operand};
}
sock_filter LoadArgument(__u32 index) {
  return Statement(BPF_LD | BPF_W | BPF_ABS,
                   static_cast<__u32>(offsetof(seccomp_data, args)) + index * 8);
}
sock_filter Mask(__u32 bits) { return Statement(BPF_ALU | BPF_AND, bits); }

// Adds a test for one system call. It jumps 0 ahead of its end to trap the call, and 1 to allow it.
void Trap(Program& program, __u32 call, const Program& test) {
  program.push_back(Jump(BPF_JEQ, call, 0, static_cast<__u8>(test.size() + 2)));
  program.insert(program.end(), test.begin(), test.end());
  program.push_back(Statement(BPF_RET, SECCOMP_RET_USER_NOTIF));
  program.push_back(Statement(BPF_RET, SECCOMP_RET_ALLOW));
}

// A filter cannot see a path, so it traps every look at a file that might be ours. To spare kubelet
// and containerd, it traps only those that come from a shared library. Go programs make their
// system calls from the executable, which is loaded at a lower address.
constexpr __u32 kUpperHalfOfFirstLibrary = 0x6800;
sock_filter LoadUpperHalfOfCodeAddress() {
  return Statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, instruction_pointer) + 4);
}

// An open for reading and writing may be that of a device, and one for reading that of an fdinfo
// file or a counter.
Program MayOpenOurs(__u32 flags_argument) {
  return {LoadArgument(flags_argument), Mask(O_ACCMODE | O_CREAT | O_DIRECTORY | O_PATH),
          Jump(BPF_JEQ, O_RDWR, 3, 0),  Jump(BPF_JEQ, O_RDONLY, 0, 3),
          LoadUpperHalfOfCodeAddress(), Jump(BPF_JGE, kUpperHalfOfFirstLibrary, 0, 1)};
}

// Smaller managed ranges are found to be gone a moment later.
Program UnmapsMuch() {
  constexpr __u32 kBytes = 16 << 20;
  return {Statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1]) + 4),
          Jump(BPF_JEQ, 0, 0, 2), LoadArgument(1), Jump(BPF_JGE, kBytes, 0, 1)};
}

Program BuildFilter() {
  const Program is_device_fd = {LoadArgument(0), Jump(BPF_JGE, kEndOfDeviceFds, 2, 0),
                                Jump(BPF_JGE, kFirstDeviceFd, 0, 1)};
  Program program = {Statement(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  Trap(program, SYS_ioctl,
       {LoadArgument(1), Mask(0xff00), Jump(BPF_JEQ, 'K' << 8, 1, 0),
        Jump(BPF_JEQ, 'd' << 8, 0, 1)});
  Trap(program, SYS_openat, MayOpenOurs(2));
  Trap(program, SYS_munmap, UnmapsMuch());
#ifdef SYS_open
  Trap(program, SYS_open, MayOpenOurs(1));
#endif
  // Without flags it follows a path, which may be /proc/PID/fd/FD.
  Program may_stat_ours = {
      LoadArgument(3), Jump(BPF_JEQ, 0, 0, 2), LoadUpperHalfOfCodeAddress(),
      Jump(BPF_JGE, kUpperHalfOfFirstLibrary, static_cast<__u8>(is_device_fd.size()), 0)};
  may_stat_ours.insert(may_stat_ours.end(), is_device_fd.begin(), is_device_fd.end());
  Trap(program, SYS_newfstatat, may_stat_ours);
  for (const __u32 call : {SYS_fstat, SYS_fcntl, SYS_dup}) Trap(program, call, is_device_fd);
  program.push_back(Statement(BPF_RET, SECCOMP_RET_ALLOW));
  return program;
}

}  // namespace

Fd InstallFilter() {
  Program program = BuildFilter();
  const sock_fprog filter{static_cast<__u16>(program.size()), program.data()};
  const long listener =
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  if (listener < 0 && errno == EBUSY) {
    throw std::runtime_error("simulators do not nest, and this command already runs under one");
  }
  return Fd(Check(listener, "install the seccomp filter (Linux 5.9 or later is needed)"));
}

}  // namespace amvgpu::sim
