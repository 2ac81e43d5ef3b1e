#include "sim/supervisor/control.h"

#include <fmt/core.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <sstream>
#include <stdexcept>

#include "sim/machine/pci_device.h"
#include "sim/machine/sysfs.h"

namespace amvgpu::sim {
namespace {

// One buffer carries the command there and the answer back, each ending in a zero byte.
constexpr size_t kBufferBytes = 4 << 20;
constexpr long kRefused = 1;

Card& FindCard(Machine& machine, const std::string& address) {
  if (Card* const card = machine.FindCard(address)) return *card;
  std::string known;
  for (const Card& other : machine.cards) known += " " + other.address();
  throw std::invalid_argument(fmt::format("no card is at '{}'; the cards are{}", address, known));
}

Faults With(Faults faults, const std::string& fault, const Model& model) {
  const auto count = [&](int& errors) {
    if (!model.is_instinct()) throw std::invalid_argument("this model reports no ECC errors");
    ++errors;
  };
  if (fault == "lost") {
    faults.lost = true;
  } else if (fault == "reset") {
    faults.resetting = true;
  } else if (fault == "hot") {
    faults.hot = true;
  } else if (fault == "ecc") {
    count(faults.uncorrectable_errors);
  } else if (fault == "corrected") {
    count(faults.corrected_errors);
  } else if (fault == "bad-page") {
    count(faults.failed_pages);
  } else if (fault == "clear") {
    faults = {};
  } else {
    throw std::invalid_argument(fmt::format("unknown fault '{}'; use {}", fault, kFaultNames));
  }
  return faults;
}

void ApplyFault(Machine& machine, Driver& driver, Card& card, const std::string& fault) {
  const Faults before = std::exchange(card.faults, With(card.faults, fault, *card.model));
  PublishPciDevice(card, machine.kernel);
  if (card.faults.lost != before.lost) PublishTopology(machine);
  if (card.faults.resetting != before.resetting)
    driver.Announce(card,
                    before.resetting ? KFD_SMI_EVENT_GPU_POST_RESET : KFD_SMI_EVENT_GPU_PRE_RESET,
                    "1 simulated");
  if (card.faults.hot && !before.hot) driver.Announce(card, KFD_SMI_EVENT_THERMAL_THROTTLE, "1:1");
}

void Reload(Machine& machine, Driver& driver, bool reversed) {
  if (const std::vector<pid_t> users = driver.Processes(); !users.empty())
    throw std::invalid_argument(
        fmt::format("the driver is in use by process {}", fmt::join(users, ", ")));
  machine.Reload(reversed);
  PublishSysfs(machine);
}

}  // namespace

std::string SendControl(const std::string& command) {
  std::string buffer = command;
  buffer.resize(kBufferBytes);
  const int result = ioctl(-1, kControlIoctl, buffer.data());
  if (result < 0 && errno == EBADF) {
    throw std::runtime_error("this works only inside `amvgpu-sim run` or scripts/cluster");
  }
  Check(result, "reach the simulator");
  buffer.resize(buffer.find('\0'));
  if (result == kRefused) throw std::invalid_argument(buffer);
  return buffer;
}

void ServeControl(Machine& machine, Driver& driver, const Caller& caller, std::uint64_t address) {
  std::array<char, 256> command{};
  caller.memory().Read(address, command.data(), command.size() - 1);
  std::string subject;
  std::string fault;
  std::istringstream(command.data()) >> subject >> fault;
  std::string answer;
  long result = 0;
  try {
    if (subject == "status" && fault.empty()) {
      answer = driver.Status();
    } else if (subject == "populate-save-areas") {
      machine.populates_save_areas = true;
    } else if (subject == "pause" || subject == "resume") {
      if (!driver.SetPaused(std::stoi(fault), subject == "pause"))
        throw std::invalid_argument(
            fmt::format("process {} uses no GPU; `amvgpu-sim status` lists those that do", fault));
    } else if (subject == "reload") {
      Reload(machine, driver, fault == "renumber");
    } else {
      ApplyFault(machine, driver, FindCard(machine, subject), fault);
    }
  } catch (const std::invalid_argument& refusal) {
    answer = refusal.what();
    result = kRefused;
  }
  const bool sent = answer.size() < kBufferBytes &&
                    caller.memory().Write(address, answer.c_str(), answer.size() + 1);
  caller.Answer(sent ? result : -EFAULT);
}

}  // namespace amvgpu::sim
