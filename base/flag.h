// How every program declares a flag. cmd/flags turns these into a parser.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace amvgpu {

struct Flag {
  std::string name;
  std::string type;  // of its value, such as "NODE"; "a|b" lists the choices; empty for a switch
  std::string help;
  char letter = 0;
  bool required = false;
  // Checks a value, and stores it where the flag has a target. Without it, `type` is the check.
  std::function<Status(const std::string&)> set;
  std::string value;     // its target's when the flag was declared, and so the default
  std::string variable;  // in the environment, if it has not the usual name
  char joiner = 0;       // if set, repeats are joined by this; otherwise each is set in turn

  Status Set(const std::string& text) const;
  bool is_switch() const { return type.empty(); }
};

using Flags = std::vector<Flag>;

// Each of these writes into `target`, which must outlive the flag.
Flag TextFlag(const std::string& name, std::string& target, const std::string& help,
              std::string variable = "");
Flag SwitchFlag(const std::string& name, bool& target, const std::string& help);

// `parse` returns a StatusOr of the target's type.
template <typename Value, typename Parse>
Flag ParsedFlag(const std::string& name, const std::string& type, Value& target, const Parse& parse,
                const std::string& help, const std::string& value = "") {
  const auto set = [&target, parse](const std::string& text) -> Status {
    ASSIGN_OR_RETURN(target, parse(text));
    return OkStatus();
  };
  return {.name = name, .type = type, .help = help, .set = set, .value = value};
}

template <typename Integer>
Flag NumberFlag(const std::string& name, Integer& target, int least, int most,
                const std::string& help) {
  const auto parse = [=](const std::string& text) { return ParseWholeNumber(text, least, most); };
  return ParsedFlag(name, fmt::format("{}..{}", least, most), target, parse, help,
                    std::to_string(target));
}

template <typename Value>
Flag ChoiceFlag(const std::string& name, Value& target,
                const std::vector<std::pair<std::string, Value>>& choices,
                const std::string& help) {
  std::vector<std::string> words;
  std::string current;
  for (const auto& [word, value] : choices) {
    words.push_back(word);
    if (current.empty() && value == target) current = word;
  }
  const auto parse = [choices, words](const std::string& text) -> StatusOr<Value> {
    for (const auto& [word, value] : choices) {
      if (word == ToLower(Trim(text))) return value;
    }
    return Invalid("{} is not one of {}", Quote(text), Join(words, ", "));
  };
  return ParsedFlag(name, Join(words, "|"), target, parse, help, current);
}

inline Flag Joined(Flag flag, char joiner) {
  flag.joiner = joiner;
  return flag;
}

inline Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

}  // namespace amvgpu
