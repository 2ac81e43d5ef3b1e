#pragma once

#include <map>
#include <memory>
#include <string>

#include "sim/driver/state.h"

namespace amvgpu::sim {

// The simulated amdgpu driver: its clients, and the passing of time.
class Driver {
 public:
  explicit Driver(Machine& machine) : machine_(machine) {}

  // Opens a device for the caller. On failure the result is empty and errno is set.
  Fd Open(const Caller& caller, dev_t device);

  // What one of the caller's descriptors stands for, or null.
  OpenFile* FileOf(const Caller& caller, int fd);

  // Answers the caller, now or once its events fire.
  void Ioctl(const Caller& caller, OpenFile& file, unsigned command, std::uint64_t address);

  // Runs queues, ends waits, frees what dead clients held and updates sysfs. Returns the
  // milliseconds until it should run again, or -1 if nothing happens until the next call.
  int Tick();

  // Those that have opened /dev/kfd and still live.
  std::vector<pid_t> Processes();
  void Announce(const Card& card, int smi_event, const std::string& text);

  // Processes with their memory and queues, as JSON.
  std::string Status();

 private:
  std::shared_ptr<Process> ProcessOf(const Caller& caller, const std::string& cgroup);
  void FreeDeadClients(const OpenFile* in_use = nullptr);
  void UpdateCounters();

  Machine& machine_;
  Exports exports_;
  std::map<pid_t, std::shared_ptr<Process>> processes_;
  std::map<SharedFile::Id, OpenFile> files_;  // by their backing file
  std::vector<std::uint64_t> published_use_;
  Clock::time_point next_tick_;
  Clock::time_point next_sweep_;
  Clock::time_point last_active_;
};

}  // namespace amvgpu::sim
