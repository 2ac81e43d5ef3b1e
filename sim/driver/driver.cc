#include "sim/driver/driver.h"

#include <drm/amdgpu_drm.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "sim/driver/drm.h"
#include "sim/driver/kfd.h"
#include "sim/machine/pci_device.h"
#include "sim/machine/sysfs.h"

namespace amvgpu::sim {
namespace {

// Doorbells are plain memory here, so queues are polled: often while a process is active.
constexpr std::chrono::milliseconds kActiveFor{200};
constexpr std::chrono::milliseconds kActiveTick{1};
constexpr std::chrono::milliseconds kIdleTick{50};

std::string CountersFolder(pid_t pid) { return fmt::format("{}/proc/{}", kKfdFolder, pid); }

// No shader runs, so a CU counts as busy while a process has a queue on it.
int BusyPercent(const Card& card, const std::map<pid_t, std::shared_ptr<Process>>& processes) {
  std::ptrdiff_t cus = 0;
  for (const auto& [pid, process] : processes) {
    std::map<const Gpu*, std::ptrdiff_t> widest;
    for (const auto& [id, queue] : process->queues.entries()) {
      if (queue.gpu->card != &card || queue.type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) continue;
      widest[queue.gpu] = queue.cu_mask.empty()
                              ? queue.gpu->cus()
                              : std::count(queue.cu_mask.begin(), queue.cu_mask.end(), true);
    }
    for (const auto& [gpu, count] : widest) cus += count;
  }
  return static_cast<int>(std::min<std::ptrdiff_t>(100, 100 * cus / card.model->cus));
}

}  // namespace

std::shared_ptr<Process> Driver::ProcessOf(const Caller& caller, const std::string& cgroup) {
  FreeDeadClients();
  const pid_t pid = caller.process();
  if (const auto known = processes_.find(pid); known != processes_.end()) return known->second;
  Fd memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) return nullptr;
  std::filesystem::create_directories(CountersFolder(pid));
  return processes_[pid] = std::make_shared<Process>(
             Process{.pid = pid, .address_space = std::move(memory), .cgroup = cgroup});
}

Fd Driver::Open(const Caller& caller, dev_t device) {
  constexpr std::uint64_t kMappableBytes = 1ULL << 62;
  std::optional<SharedFile> backing =
      SharedFile::Make(Fd(memfd_create("amdgpu", MFD_CLOEXEC)), kMappableBytes);
  if (!backing) return Fd();
  OpenFile file{.device = device,
                .cgroup = CgroupOf(std::to_string(caller.thread()), "memory").path,
                .backing = *std::move(backing)};
  if (major(device) == kKfdMajor) {
    file.process = ProcessOf(caller, file.cgroup);
    if (file.process.expired()) return Fd();
  } else if (file.gpu = machine_.FindByMinor(minor(device)); file.gpu == nullptr) {
    errno = ENOENT;  // as for a platform device that the mode does not use
    return Fd();
  }
  Fd theirs = file.backing.Open();
  if (theirs) files_.emplace(file.backing.id(), std::move(file));
  return theirs;
}

OpenFile* Driver::FileOf(const Caller& caller, int fd) {
  const std::optional<struct stat> backing = caller.FileOf(fd);
  const auto found = backing ? files_.find({backing->st_dev, backing->st_ino}) : files_.end();
  return found == files_.end() ? nullptr : &found->second;
}

void Driver::Ioctl(const Caller& caller, OpenFile& file, unsigned command, std::uint64_t address) {
  alignas(8) static std::array<char, 1 << _IOC_SIZEBITS> argument;
  const size_t size = _IOC_SIZE(command);
  if (caller.memory().Read(address, argument.data(), size) != size) return caller.Answer(-EFAULT);
  const Request request{caller, _IOC_NR(command), address, argument.data()};
  const std::shared_ptr<Process> process = file.process.lock();
  last_active_ = Clock::now();

  const auto serve = [&]() -> std::optional<int> {
    if (file.gpu != nullptr)
      return _IOC_TYPE(command) == 'd' ? ServeDrm(exports_, file, request) : -ENOTTY;
    if (_IOC_TYPE(command) != 'K') return -ENOTTY;
    if (!process) return -EBADF;
    process->last_active = last_active_;
    return ServeKfd(machine_, exports_, *process, request);
  };
  // Where the answer depends on free memory, the dead must have given theirs back.
  if (command == AMDKFD_IOC_AVAILABLE_MEMORY || command == DRM_IOCTL_AMDGPU_INFO)
    FreeDeadClients(&file);
  std::optional<int> result = serve();
  if (result == -ENOMEM) {
    FreeDeadClients(&file);
    result = serve();
  }
  if (result == 0 && (_IOC_DIR(command) & _IOC_READ) != 0) {
    caller.memory().Write(address, argument.data(), size);
  }
  if (result) caller.Answer(*result);
  if (process) FinishWaits(*process);
}

void Driver::FreeDeadClients(const OpenFile* in_use) {
  std::erase_if(files_, [&](const auto& entry) {
    return &entry.second != in_use && !entry.second.backing.IsOpen();
  });
  std::erase_if(exports_.dma_bufs,
                [](const auto& entry) { return !entry.second->dma_buf->IsOpen(); });
  std::erase_if(processes_, [](const auto& entry) {
    if (entry.second->IsAlive()) return false;
    std::filesystem::remove_all(CountersFolder(entry.first));
    return true;
  });
}

void Driver::UpdateCounters() {
  for (const auto& [pid, process] : processes_) {
    if (process->vram == process->published_vram) continue;
    for (const auto& [gpu_id, bytes] : process->vram) {
      WriteText(fmt::format("{}/vram_{}", CountersFolder(pid), gpu_id), fmt::format("{}\n", bytes));
    }
    process->published_vram = process->vram;
  }
  std::vector<std::uint64_t> used;
  used.reserve(machine_.gpus.size());
  for (const Gpu& gpu : machine_.gpus) used.push_back(gpu.used);
  for (Card& card : machine_.cards) {
    card.busy_percent = BusyPercent(card, processes_);
    used.push_back(card.busy_percent);
  }
  if (std::exchange(published_use_, used) != used) PublishUse(machine_);
}

std::vector<pid_t> Driver::Processes() {
  FreeDeadClients();
  std::vector<pid_t> pids;
  pids.reserve(processes_.size());
  for (const auto& [pid, process] : processes_) pids.push_back(pid);
  return pids;
}

void Driver::Announce(const Card& card, int smi_event, const std::string& text) {
  for (const auto& [pid, process] : processes_) SendSmiEvent(*process, card, smi_event, text);
}

int Driver::Tick() {
  const Clock::time_point now = Clock::now();
  const bool sweep = now >= next_sweep_;
  if (sweep) {
    next_sweep_ = now + kIdleTick;
    FreeDeadClients();
    UpdateCounters();
    if (files_.empty() && processes_.empty() && exports_.dma_bufs.empty()) return -1;
  }
  if (sweep || now >= next_tick_) {
    next_tick_ = now + kActiveTick;
    for (const auto& [pid, process] : processes_) {
      if (!sweep && now - process->last_active > kActiveFor) continue;
      if (RunQueues(*process)) process->last_active = last_active_ = now;
      FinishWaits(*process);
    }
  }
  return static_cast<int>((now - last_active_ < kActiveFor ? kActiveTick : kIdleTick).count());
}

}  // namespace amvgpu::sim
