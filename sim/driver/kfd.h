// The ioctls of /dev/kfd.
#pragma once

#include <optional>

#include "sim/driver/state.h"

namespace amvgpu::sim {

// Returns 0 or -errno, or nothing if the caller now waits for events.
std::optional<int> ServeKfd(Machine& machine, Exports& exports, Process& process,
                            const Request& request);

// The parts of ServeKfd. Each returns -ENOTTY for an ioctl that is not its own.
int ServeKfdMemory(Machine& machine, Exports& exports, Process& process, const Request& request);
int ServeKfdManagedMemory(Machine& machine, Process& process, const Request& request);
int ServeKfdQueues(Machine& machine, Process& process, const Request& request);
std::optional<int> ServeKfdEvents(Process& process, const Request& request);

// Frees the VRAM of the managed memory between two addresses, or of all that has been unmapped.
void LeaveVram(Process& process, std::uint64_t begin, std::uint64_t end);
void ForgetUnmappedRanges(Process& process);

// For each GPU on which the process has a compute queue, the CUs that any of those may use.
std::map<const Gpu*, int> OccupiedCus(const Process& process);

int SubscribeToSmiEvents(Machine& machine, Process& process, const Request& request);
void SendSmiEvent(Process& process, const Card& card, int event, const std::string& text);

// Retires the packets in the process's queues, and returns whether there were any. No shader runs.
bool RunQueues(Process& process);

// Answers the waits whose events have fired or whose time is up.
void FinishWaits(Process& process);

}  // namespace amvgpu::sim
