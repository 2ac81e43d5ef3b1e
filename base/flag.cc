#include "base/flag.h"

#include <array>

#include "base/collections.h"

namespace amvgpu {
namespace {

// The words that Go's flags and YAML have for a truth value.
StatusOr<bool> ParseSwitch(const std::string& text) {
  const std::string word = ToLower(Trim(text));
  if (Contains(std::array{"true", "t", "1", "yes", "y", "on", "enable"}, word)) return true;
  if (Contains(std::array{"false", "f", "0", "no", "n", "off", "disable"}, word)) return false;
  return Invalid("{} is not true or false", Quote(text));
}

}  // namespace

Status Flag::Set(const std::string& text) const {
  if (set) return set(text);
  if (is_switch())
    return text == "true" || text == "false" ? OkStatus()
                                             : Invalid("{} is not true or false", Quote(text));
  const std::vector<std::string> choices = SplitList(type, '|');
  return choices.size() < 2 || Contains(choices, text)
             ? OkStatus()
             : Invalid("{} is not one of {}", Quote(text), Join(choices, ", "));
}

Flag TextFlag(const std::string& name, std::string& target, const std::string& help,
              std::string variable) {
  const auto as_it_is = [](const std::string& text) -> StatusOr<std::string> { return text; };
  Flag flag = ParsedFlag(name, "TEXT", target, as_it_is, help, target);
  flag.variable = std::move(variable);
  return flag;
}

Flag SwitchFlag(const std::string& name, bool& target, const std::string& help) {
  return ParsedFlag(name, "", target, ParseSwitch, help, target ? "true" : "false");
}

}  // namespace amvgpu
