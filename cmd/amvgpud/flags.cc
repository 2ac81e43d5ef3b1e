#include "cmd/amvgpud/flags.h"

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

// Turns --some_name and Go's -some_name into --some-name.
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

CLI::Option* Named(const std::string& name, CLI::Option* option) {
  std::string variable = "AMVGPU_" + Replaced(name, '-', '_');
  std::transform(variable.begin(), variable.end(), variable.begin(), ::toupper);
  // As with Go's flags, so that a patch can append a flag that the chart already sets.
  return option->envname(variable)->take_last();
}

}  // namespace

CLI::Option* Flags::Text(const std::string& name, std::string& target, const std::string& help) {
  return Named(name, app_->add_option("--" + name, target, help))->capture_default_str();
}

void Flags::Switch(const std::string& name, bool& target, const std::string& help) {
  Named(name, app_->add_flag("--" + name, target, fmt::format("{} (default: {})", help, target)));
}

CLI::Option* Flags::Function(const std::string& name, const Parse& parse, const std::string& help,
                             const std::string& type, const std::string& shown) {
  const auto parse_or_throw = [name, parse](const std::string& text) {
    if (const Status status = parse(text); !status.ok())
      throw CLI::ValidationError(name, Message(status));
  };
  return Named(name, app_->add_option_function<std::string>("--" + name, parse_or_throw, help))
      ->type_name(type)
      ->default_str(shown);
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
      return Invalid("{}: {}", place, error.what());
    }
  }
  return OkStatus();
}

// CLI11 reads from the back, and after "--name=" it would take the next word as the value.
std::vector<std::string> PrepareWords(const std::vector<std::string>& arguments,
                                      const CLI::App& app) {
  std::vector<std::string> words;
  for (auto word = arguments.rbegin(); word != arguments.rend(); ++word) {
    const std::string flag = RespellFlag(*word, app);
    const bool is_emptied = flag.starts_with("--") && flag.find('=') == flag.size() - 1;
    if (is_emptied) words.emplace_back();
    words.push_back(is_emptied ? flag.substr(0, flag.size() - 1) : flag);
  }
  return words;
}

}  // namespace amvgpu
