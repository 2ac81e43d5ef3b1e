// How a setting is spelt on the command line, in the environment and in the config file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
class Option;
}  // namespace CLI

namespace amvgpu {

// Declares one subcommand's settings. Each is --some-name, also spelt --some_name as in the other
// AMD plugins, and AMVGPU_SOME_NAME in the environment.
class Flags {
 public:
  using Parse = std::function<Status(const std::string&)>;

  explicit Flags(CLI::App* app) : app_(app) {}

  CLI::Option* Text(const std::string& name, std::string& target, const std::string& help);

  // Alone it means true; --name=false turns it off.
  void Switch(const std::string& name, bool& target, const std::string& help);

  // --help shows `type` and, as the default, `shown`.
  CLI::Option* Function(const std::string& name, const Parse& parse, const std::string& help,
                        const std::string& type, const std::string& shown = "");

  template <typename Value, typename Parser>
  CLI::Option* Parsed(const std::string& name, Value& target, const Parser& parser,
                      const std::string& help, const std::string& type,
                      const std::string& shown = "") {
    const auto parse = [&target, parser](const std::string& text) -> Status {
      ASSIGN_OR_RETURN(target, parser(text));
      return OkStatus();
    };
    return Function(name, parse, help, type, shown);
  }

  template <typename Integer>
  void Number(const std::string& name, Integer& target, int least, int most,
              const std::string& help) {
    const auto parser = [=](const std::string& text) {
      return ParseWholeNumber(text, least, most);
    };
    Parsed(name, target, parser, help, fmt::format("{}..{}", least, most), std::to_string(target));
  }

  // The first word is the default.
  template <typename Value>
  void Choice(const std::string& name, Value& target,
              const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& choice : choices) words.push_back(choice.first);
    const auto parser = [choices, words](const std::string& text) -> StatusOr<Value> {
      for (const auto& [word, value] : choices) {
        if (word == ToLower(Trim(text))) return value;
      }
      return Invalid("{} is not one of {}", Quote(text), Join(words, ", "));
    };
    Parsed(name, target, parser, help, Join(words, "|"), words.front());
  }

 private:
  CLI::App* app_;
};

// Keys that only `also_known` has are skipped, so that inspect can read the plugin's file.
Status ApplyConfigFile(const std::string& path, CLI::App& app, const CLI::App& also_known);

// The arguments as `app` can parse them.
std::vector<std::string> PrepareWords(const std::vector<std::string>& arguments,
                                      const CLI::App& app);

}  // namespace amvgpu
