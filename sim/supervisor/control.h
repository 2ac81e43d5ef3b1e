// Commands from inside the simulation. They travel as an ioctl that only the simulator answers,
// so they need no socket and always reach the simulator that the sender runs under.
#pragma once

#include <linux/ioctl.h>

#include <cstdint>
#include <string>

#include "sim/driver/driver.h"

namespace amvgpu::sim {

inline constexpr unsigned kControlIoctl = _IO('K', 0xff);

inline constexpr const char* kFaultNames = "lost, reset, hot, ecc, corrected, bad-page or clear";

// Sends "status", "populate-save-areas", "reload [renumber]" or "ADDRESS FAULT", and returns the
// answer. Throws if it is refused.
std::string SendControl(const std::string& command);

void ServeControl(Machine& machine, Driver& driver, const Caller& caller, std::uint64_t address);

}  // namespace amvgpu::sim
