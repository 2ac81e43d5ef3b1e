#include "sim/supervisor/control.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <sstream>
#include <stdexcept>

#include "sim/machine/sysfs.h"

namespace amvgpu::sim {
namespace {

// One buffer carries the command there and the answer back, each ending in a zero byte.
constexpr size_t kBufferBytes = 4 << 20;
constexpr long kRefused = 1;

void ApplyFault(Machine& machine, const std::string& address, const std::string& fault) {
  Card* const card = machine.FindCard(address);
  if (card == nullptr) {
    std::string known;
    for (const Card& other : machine.cards) known += " " + other.address();
    throw std::invalid_argument(fmt::format("no card is at '{}'; the cards are{}", address, known));
  }
  if (fault == "lost") {
    card->lost = true;
  } else if (fault == "ecc") {
    if (card->model->is_rdna()) throw std::invalid_argument("this model reports no ECC errors");
    ++card->uncorrectable_errors;
  } else if (fault == "reset") {
    card->resetting = true;
  } else if (fault == "clear") {
    card->lost = false;
    card->resetting = false;
    card->uncorrectable_errors = 0;
  } else {
    throw std::invalid_argument(
        fmt::format("unknown fault '{}'; use lost, ecc, reset or clear", fault));
  }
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
    } else {
      ApplyFault(machine, subject, fault);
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
