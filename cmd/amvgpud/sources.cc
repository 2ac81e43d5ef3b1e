#include "cmd/amvgpud/sources.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "cmd/amvgpud/config_file.h"

namespace amvgpu {
namespace {

std::string Replaced(std::string text, char from, char to) {
  std::replace(text.begin(), text.end(), from, to);
  return text;
}

std::string RespellFlag(const std::string& argument, const CLI::App& app) {
  const size_t start = argument.find_first_not_of('-');
  if (start == 0 || start > 2) return argument;
  const size_t end = std::min(argument.find('='), argument.size());
  const std::string flag = "--" + Replaced(argument.substr(start, end - start), '_', '-');
  for (const CLI::App* subcommand : app.get_subcommands({})) {
    if (subcommand->get_option_no_throw(flag) != nullptr) return flag + argument.substr(end);
  }
  return argument;
}

}  // namespace

void AddFlagsWithVariables(CLI::App& app, const Flags& flags) {
  for (const Flag& flag : flags) {
    std::string variable = "AMVGPU_" + Replaced(flag.name, '-', '_');
    std::transform(variable.begin(), variable.end(), variable.begin(), ::toupper);
    AddFlag(app, flag)->envname(flag.variable.empty() ? variable : flag.variable);
  }
}

Status ApplyConfigFile(const std::string& path, CLI::App& app, const CLI::App& also_known) {
  ASSIGN_OR_RETURN(const std::vector<Setting> settings, ReadConfigFile(path));
  std::set<std::string> seen;
  for (const Setting& setting : settings) {
    const std::string flag = "--" + Replaced(setting.key, '_', '-');
    const std::string place = fmt::format("{}: line {}", path, setting.line);
    CLI::Option* const option = app.get_option_no_throw(flag);
    if ((option == nullptr && also_known.get_option_no_throw(flag) == nullptr) ||
        flag == "--config" || flag == "--help") {
      return Invalid("{}: unknown key {}; the keys are the flags in `amvgpud {} --help`", place,
                     Quote(setting.key), also_known.get_name());
    }
    if (!seen.insert(flag).second) return Invalid("{}: {} is set twice", place, Quote(setting.key));
    if (option == nullptr || option->count() > 0 || setting.values.empty()) continue;
    try {
      option->add_result(setting.values)->run_callback();
    } catch (const CLI::ParseError& error) {
      // CLI11 begins with the flag, and the file has its name without the dashes.
      const std::string_view message = error.what();
      return Invalid("{}: {}", place, message.substr(message.find_first_not_of('-')));
    }
  }
  return OkStatus();
}

std::vector<std::string> RespellFlags(std::vector<std::string> arguments, const CLI::App& app) {
  for (std::string& argument : arguments) argument = RespellFlag(argument, app);
  return arguments;
}

}  // namespace amvgpu
