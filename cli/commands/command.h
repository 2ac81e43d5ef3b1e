// What a command is. The parser, the help, completion and the manual are all made from these.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/flag.h"
#include "base/status.h"

namespace amvgpu::console {

enum class Exit { kDone, kFailed, kBadUsage, kTrouble };

// For what the parser cannot check. It gives Exit::kBadUsage.
inline Status BadUsage(const std::string& message) {
  return absl::FailedPreconditionError(message);
}

// A command as it was typed.
struct Call {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;

  bool Has(const std::string& flag) const { return flags.contains(flag); }
  bool IsOn(const std::string& flag) const { return Has(flag) && Value(flag) != "false"; }
  // The last that was given.
  std::string Value(const std::string& flag, const std::string& fallback = "") const {
    return Has(flag) ? flags.at(flag).back() : fallback;
  }
  std::vector<std::string> All(const std::string& flag) const {
    return Has(flag) ? flags.at(flag) : std::vector<std::string>();
  }
  std::string Operand(size_t position) const {
    return position < operands.size() ? operands[position] : "";
  }
  std::vector<std::string> OperandsFrom(int position) const {
    return {operands.begin() + position, operands.end()};
  }
};

struct Command {
  std::string name;      // such as "project create"
  std::string operands;  // such as "NODE CARD..." or "[NODE]"
  std::string summary;
  std::string details;
  Flags flags;
  StatusOr<Exit> (*run)(const Call&) = nullptr;  // null for a mere group
};
using Commands = std::vector<Command>;

// Each file of this folder has a few.
Commands LookingCommands();
Commands SliceCommands();
Commands ProjectCommands();
Commands PeopleCommands();
Commands NodeCommands();
Commands ToolCommands();

// A group comes before its members.
const Commands& AllCommands();
// kubectl's, which every command takes.
const Flags& CommonFlags();

}  // namespace amvgpu::console
