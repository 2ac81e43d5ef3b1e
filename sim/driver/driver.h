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
  Fd Open(const Caller& caller, dev_t device, const std::string& path);

  // The open device that a descriptor's file stands for, or null.
  OpenFile* Find(const std::optional<FileId>& backing);
  OpenFile* FileOf(const Caller& caller, int fd) { return Find(caller.FileOf(fd)); }

  // Answers the caller, now or once its events fire.
  void Ioctl(const Caller& caller, OpenFile& file, unsigned command, std::uint64_t address);

  // Managed memory leaves VRAM when it is unmapped.
  void NoteUnmapping(const Caller& caller, std::uint64_t address, std::uint64_t bytes);

  // Frees what dead clients held, and updates the counters in sysfs.
  void Refresh();

  // What the driver adds to the fdinfo of a DRM file.
  std::string Fdinfo(const OpenFile& file) const;

  // Runs queues, ends waits, refreshes, and lets idle cards sleep. Returns the
  // milliseconds until it should run again, or -1 if nothing happens until the next call.
  int Tick();

  // Those that have opened /dev/kfd and still live.
  std::vector<pid_t> Processes();
  // Makes the process count as idle, or as computing again. Returns whether it is one of those.
  bool SetPaused(pid_t pid, bool is_paused);
  void Announce(const Card& card, int smi_event, const std::string& text);

  // Processes with their memory and queues, as JSON.
  std::string Status();

 private:
  // Starts it if it is new.
  std::shared_ptr<Process> ProcessOf(pid_t pid, int context, const std::string& cgroup);
  int CreateContext(OpenFile& file, const Process& primary);
  int AcquireVm(Process& process, const Request& request);
  std::optional<int> Serve(OpenFile& file, unsigned command, const Request& request);
  void FreeDeadClients(const OpenFile* in_use = nullptr);
  // Returns whether a card is awake that will sleep if nothing uses it.
  bool LetCardsSleep();

  Machine& machine_;
  Exports exports_;
  ProcessMap processes_;
  std::map<FileId, OpenFile> files_;  // by their backing file
  std::uint64_t drm_clients_ = 0;
  std::vector<std::uint64_t> published_use_;
  Clock::time_point next_tick_;
  Clock::time_point next_sweep_;
  Clock::time_point last_active_;
};

}  // namespace amvgpu::sim
