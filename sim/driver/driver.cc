#include "sim/driver/driver.h"

#include <drm/amdgpu_drm.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/kfd_ioctl.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "sim/driver/counters.h"
#include "sim/driver/drm.h"
#include "sim/driver/kfd.h"
#include "sim/machine/pci_device.h"

namespace amvgpu::sim {
namespace {

// Doorbells are plain memory here, so queues are polled: often while a process is active.
constexpr std::chrono::milliseconds kActiveFor{200};
constexpr std::chrono::milliseconds kActiveTick{1};
constexpr std::chrono::milliseconds kIdleTick{50};

constexpr unsigned kCreateProcess = 0x27;  // newer than Debian 12's kernel headers

// No shader runs, so a CU counts as busy while a process that is not paused has a queue on it.
int BusyPercent(const Card& card, const ProcessMap& processes) {
  int cus = 0;
  for (const auto& [key, process] : processes) {
    for (const auto& [gpu, count] : OccupiedCus(*process)) cus += gpu->card == &card ? count : 0;
  }
  return std::min(100, 100 * cus / card.model->cus);
}

// A new file at `path` of a memory file system that is mounted nowhere, so that /proc/PID/fd shows
// that path.
Fd MakeFileCalled(const std::filesystem::path& path) {
  const Fd settings(fsopen("tmpfs", FSOPEN_CLOEXEC));
  if (!settings || fsconfig(settings.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return Fd();
  const Fd root(fsmount(settings.get(), FSMOUNT_CLOEXEC, 0));
  if (!root) return Fd();
  const std::filesystem::path file =
      fmt::format("/proc/self/fd/{}{}", root.get(), path.lexically_normal().string());
  std::error_code shown_by_open;
  std::filesystem::create_directories(file.parent_path(), shown_by_open);
  return Fd(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
}

}  // namespace

std::shared_ptr<Process> Driver::ProcessOf(pid_t pid, int context, const std::string& cgroup) {
  if (const auto known = processes_.find({pid, context}); known != processes_.end())
    return known->second;
  Fd memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory) return nullptr;
  const auto process = std::make_shared<Process>(Process{
      .pid = pid, .context = context, .address_space = std::move(memory), .cgroup = cgroup});
  std::filesystem::create_directories(CountersFolder(*process));
  return processes_[{pid, context}] = process;
}

Fd Driver::Open(const Caller& caller, dev_t device, const std::string& path) {
  constexpr std::uint64_t kMappableBytes = 1ULL << 62;
  std::optional<SharedFile> backing = SharedFile::Make(MakeFileCalled(path), kMappableBytes);
  if (!backing) return Fd();
  OpenFile file{.device = device,
                .cgroup = CgroupOf(std::to_string(caller.thread()), "memory").path,
                .backing = *std::move(backing)};
  if (major(device) == kKfdMajor) {
    FreeDeadClients();
    file.process = ProcessOf(caller.process(), Process::kPrimary, file.cgroup);
    if (file.process.expired()) return Fd();
  } else if (file.gpu = machine_.FindByMinor(minor(device)); file.gpu != nullptr) {
    file.is_card_node = file.gpu->render_minor != static_cast<int>(minor(device));
    file.client_id = ++drm_clients_;
    Wake(*file.gpu->card);
  } else {
    errno = ENOENT;  // as for a platform device that the mode does not use
    return Fd();
  }
  Fd theirs = file.backing.Open();
  if (theirs) files_.emplace(file.backing.id(), std::move(file));
  return theirs;
}

OpenFile* Driver::Find(const std::optional<FileId>& backing) {
  const auto found = backing ? files_.find(*backing) : files_.end();
  return found == files_.end() ? nullptr : &found->second;
}

int Driver::CreateContext(OpenFile& file, const Process& primary) {
  if (primary.context != Process::kPrimary) return -EINVAL;
  FreeDeadClients(&file);
  int context = 0;
  while (processes_.contains({primary.pid, context})) ++context;
  file.process = ProcessOf(primary.pid, context, primary.cgroup);
  return file.process.expired() ? -ESRCH : 0;
}

int Driver::AcquireVm(Process& process, const Request& request) {
  const auto& arguments = request.As<kfd_ioctl_acquire_vm_args>();
  const OpenFile* const drm = FileOf(request.caller, static_cast<int>(arguments.drm_fd));
  if (drm == nullptr || drm->gpu == nullptr || machine_.FindById(arguments.gpu_id) == nullptr)
    return -EINVAL;
  if (const auto known = process.vms.find(arguments.gpu_id); known != process.vms.end())
    return known->second.file == drm->backing.id() ? 0 : -EBUSY;
  process.vms.emplace(arguments.gpu_id, Process::Vm{drm->backing.id(), drm->backing.Open()});
  return 0;
}

std::optional<int> Driver::Serve(OpenFile& file, unsigned command, const Request& request) {
  if (file.gpu != nullptr) {
    if (_IOC_TYPE(command) != 'd') return -ENOTTY;
    Wake(*file.gpu->card);
    return ServeDrm(machine_.kernel, exports_, file, request);
  }
  if (_IOC_TYPE(command) != 'K') return -ENOTTY;
  const std::shared_ptr<Process> process = file.process.lock();
  if (!process) return -EBADF;
  process->last_active = last_active_;
  if (request.number == kCreateProcess && !machine_.kernel.is_old)
    return CreateContext(file, *process);
  if (request.number == _IOC_NR(AMDKFD_IOC_ACQUIRE_VM)) return AcquireVm(*process, request);
  const std::optional<int> result = ServeKfd(machine_, exports_, *process, request);
  for (Card* card : process->keeps_awake) Wake(*card);
  return result;
}

void Driver::Ioctl(const Caller& caller, OpenFile& file, unsigned command, std::uint64_t address) {
  alignas(8) static std::array<char, 1 << _IOC_SIZEBITS> argument;
  constexpr size_t kLargestKnownArgument = 512;  // an older caller's may be shorter than ours
  std::fill_n(argument.begin(), kLargestKnownArgument, 0);
  const size_t size = _IOC_SIZE(command);
  if (caller.memory().Read(address, argument.data(), size) != size) return caller.Answer(-EFAULT);
  const Request request{caller, _IOC_NR(command), address, argument.data()};
  last_active_ = Clock::now();

  // Where the answer depends on free memory, the dead must have given theirs back.
  if (command == AMDKFD_IOC_AVAILABLE_MEMORY || command == DRM_IOCTL_AMDGPU_INFO ||
      command == DRM_IOCTL_AMDGPU_GEM_CREATE) {
    FreeDeadClients(&file);
  }
  std::optional<int> result = Serve(file, command, request);
  if (result == -ENOMEM) {
    FreeDeadClients(&file);
    result = Serve(file, command, request);
  }
  if (result == 0 && (_IOC_DIR(command) & _IOC_READ) != 0) {
    caller.memory().Write(address, argument.data(), size);
  }
  if (result) caller.Answer(*result);
  if (const std::shared_ptr<Process> process = file.process.lock()) FinishWaits(*process);
  FinishWaits(file);
}

void Driver::NoteUnmapping(const Caller& caller, std::uint64_t address, std::uint64_t bytes) {
  const auto found = processes_.find({caller.process(), Process::kPrimary});
  if (found != processes_.end())
    LeaveVram(*found->second, address, address + RoundUp(bytes, kPageBytes));
}

// A process goes before the DRM files that it holds, and a secondary context with its file.
void Driver::FreeDeadClients(const OpenFile* in_use) {
  std::erase_if(processes_, [](const auto& entry) {
    if (entry.second->IsAlive()) return false;
    std::filesystem::remove_all(CountersFolder(*entry.second));
    return true;
  });
  std::erase_if(files_, [&](const auto& entry) {
    const OpenFile& file = entry.second;
    if (&file == in_use || file.backing.IsOpen()) return false;
    if (file.gpu != nullptr) Wake(*file.gpu->card);
    if (const auto process = file.process.lock();
        process && process->context != Process::kPrimary) {
      std::filesystem::remove_all(CountersFolder(*process));
      processes_.erase({process->pid, process->context});
    }
    return true;
  });
  std::erase_if(exports_.dma_bufs,
                [](const auto& entry) { return !entry.second->dma_buf->IsOpen(); });
}

void Driver::Refresh() {
  FreeDeadClients();
  for (const auto& [key, process] : processes_) {
    ForgetUnmappedRanges(*process);
    PublishCounters(machine_, *process);
  }
  std::vector<std::uint64_t> used;
  for (Card& card : machine_.cards) {
    card.busy_percent = BusyPercent(card, processes_);
    used.push_back(card.used());
    used.push_back(card.busy_percent);
  }
  if (std::exchange(published_use_, used) != used) PublishUse(machine_);
}

bool Driver::SetPaused(pid_t pid, bool is_paused) {
  bool is_known = false;
  for (const auto& [key, process] : processes_) {
    if (process->pid != pid) continue;
    process->is_paused = is_paused;
    is_known = true;
  }
  Refresh();
  return is_known;
}

std::string Driver::Fdinfo(const OpenFile& file) const {
  return DescribeClient(machine_.kernel, file, processes_);
}

bool Driver::LetCardsSleep() {
  bool waits = false;
  for (Card& card : machine_.cards) {
    if (!card.power.WaitsToSleep()) continue;
    waits = true;
    const bool is_held = std::any_of(processes_.begin(), processes_.end(), [&](const auto& entry) {
      return entry.second->keeps_awake.contains(&card);
    });
    if (is_held) card.power.Use();
    if (is_held || Clock::now() - card.power.last_used < card.power.delay) continue;
    card.power.asleep = true;
    PublishPower(card);
  }
  return waits;
}

std::vector<pid_t> Driver::Processes() {
  FreeDeadClients();
  std::vector<pid_t> pids;
  for (const auto& [key, process] : processes_) {
    if (process->context == Process::kPrimary) pids.push_back(process->pid);
  }
  return pids;
}

void Driver::Announce(const Card& card, int smi_event, const std::string& text) {
  for (const auto& [key, process] : processes_) SendSmiEvent(*process, card, smi_event, text);
}

int Driver::Tick() {
  const Clock::time_point now = Clock::now();
  const bool sweep = now >= next_sweep_;
  if (sweep) {
    next_sweep_ = now + kIdleTick;
    Refresh();
    const bool has_clients = !files_.empty() || !processes_.empty() || !exports_.dma_bufs.empty();
    if (!LetCardsSleep() && !has_clients) return -1;
  }
  if (sweep || now >= next_tick_) {
    next_tick_ = now + kActiveTick;
    for (auto& [id, file] : files_) FinishWaits(file);
    for (const auto& [key, process] : processes_) {
      if (!sweep && now - process->last_active > kActiveFor) continue;
      if (RunQueues(*process)) process->last_active = last_active_ = now;
      FinishWaits(*process);
    }
  }
  return static_cast<int>((now - last_active_ < kActiveFor ? kActiveTick : kIdleTick).count());
}

}  // namespace amvgpu::sim
