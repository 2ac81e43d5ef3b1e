#include "probe/queue_tracer.h"

#include <linux/kfd_ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <map>
#include <vector>

namespace probe {
namespace {

template <typename Value>
Value Peek(pid_t thread, std::uint64_t address) {
  Value value{};
  const iovec here{&value, sizeof value};
  const iovec there{reinterpret_cast<void*>(address), sizeof value};
  process_vm_readv(thread, &here, 1, &there, 1, 0);
  return value;
}

class Tracer {
 public:
  void SeeSystemCall(pid_t thread) {
    __ptrace_syscall_info call{};
    ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
      pending_[thread] = {call.entry.nr == SYS_ioctl ? call.entry.args[1] : 0, call.entry.args[2]};
    } else if (call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.rval == 0) {
      SeeIoctl(thread, pending_[thread].first, pending_[thread].second);
    }
  }

  const std::vector<int>& masks() const { return masks_; }

 private:
  // By number alone, since the arguments' size differs between kernels.
  void SeeIoctl(pid_t thread, std::uint64_t request, std::uint64_t address) {
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) return;
    if (_IOC_NR(request) == _IOC_NR(AMDKFD_IOC_CREATE_QUEUE)) {
      const auto queue = Peek<kfd_ioctl_create_queue_args>(thread, address);
      positions_.erase(queue.queue_id);
      if (queue.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE &&
          queue.queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL)
        return;
      positions_[queue.queue_id] = masks_.size();
      masks_.push_back(0);
    } else if (_IOC_NR(request) == _IOC_NR(AMDKFD_IOC_SET_CU_MASK)) {
      const auto mask = Peek<kfd_ioctl_set_cu_mask_args>(thread, address);
      if (!positions_.contains(mask.queue_id)) return;
      int& cus = masks_[positions_[mask.queue_id]] = 0;
      for (std::uint64_t word = 0; word < mask.num_cu_mask / 32; ++word)
        cus += std::popcount(Peek<std::uint32_t>(thread, mask.cu_mask_ptr + 4 * word));
    }
  }

  std::map<pid_t, std::pair<std::uint64_t, std::uint64_t>> pending_;  // request and address
  std::map<std::uint32_t, size_t> positions_;                         // in masks_, by queue id
  std::vector<int> masks_;
};

}  // namespace

int TraceQueues(const std::function<int()>& trial) {
  const pid_t child = fork();
  if (child == 0) {
    const bool is_traced = ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && raise(SIGSTOP) == 0;
    std::printf("traced %s\n", is_traced ? "yes" : "no");
    _exit(trial());
  }

  constexpr int kSystemCall = SIGTRAP | 0x80;
  Tracer tracer;
  int status = 0;
  for (pid_t thread = 0;
       (thread = waitpid(-1, &status, __WALL)) > 0 && (thread != child || WIFSTOPPED(status));) {
    if (!WIFSTOPPED(status)) continue;
    const int signal = WSTOPSIG(status);
    if (signal == SIGSTOP)
      ptrace(PTRACE_SETOPTIONS, thread, nullptr,
             PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    if (signal == kSystemCall) tracer.SeeSystemCall(thread);
    const bool is_ours = signal == kSystemCall || signal == SIGTRAP || signal == SIGSTOP;
    ptrace(PTRACE_SYSCALL, thread, nullptr, static_cast<long>(is_ours ? 0 : signal));
  }
  for (const int cus : tracer.masks()) std::printf("queue %d\n", cus);
  return status;
}

}  // namespace probe
