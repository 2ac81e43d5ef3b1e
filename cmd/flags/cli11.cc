#include "cmd/flags/cli11.h"

#include <CLI/CLI.hpp>

namespace amvgpu {

CLI::Option* AddFlag(CLI::App& app, const Flag& flag,
                     const std::function<void(const std::string&)>& on_set) {
  const std::string names =
      (flag.letter != 0 ? std::string{'-', flag.letter, ','} : "") + "--" + flag.name;
  const std::string help =
      flag.value.empty() ? flag.help : fmt::format("{} (default: {})", flag.help, flag.value);
  const auto set = [flag, on_set](const std::string& text) {
    const Status status = flag.Set(text);
    if (status.ok() && on_set) on_set(text);
    return Message(status);
  };
  if (flag.joiner != 0) {
    const auto set_or_throw = [set, name = flag.name](const std::string& text) {
      if (const std::string error = set(text); !error.empty())
        throw CLI::ValidationError("--" + name, error);
    };
    return app.add_option_function<std::string>(names, set_or_throw, help)
        ->type_name(flag.type)
        ->join(flag.joiner);
  }
  CLI::Option* const option = flag.is_switch()
                                  ? app.add_flag(names, help)
                                  : app.add_option(names, help)->type_name(flag.type)->take_last();
  return option->check(set)->trigger_on_parse()->required(flag.required);
}

// CLI11 reads from the back. It would keep the "=" of "-n=x", and after "--name=" take the next
// word.
std::vector<std::string> PrepareWords(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (auto word = arguments.rbegin(); word != arguments.rend(); ++word) {
    const size_t equals = word->find('=');
    const bool splits = word->starts_with("--") ? equals == word->size() - 1
                                                : word->starts_with('-') && equals == 2;
    if (splits) words.push_back(word->substr(equals + 1));
    words.push_back(splits ? word->substr(0, equals) : *word);
  }
  return words;
}

}  // namespace amvgpu
