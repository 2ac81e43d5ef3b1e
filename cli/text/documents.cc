#include "cli/text/documents.h"

#include <yaml-cpp/yaml.h>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

// Boost would write 1.5 as 1.5E0.
std::string FormatScalar(const json::value& value) {
  return value.is_double() ? fmt::format("{}", value.get_double()) : ToText(value);
}

std::string Indented(const json::value& value, const std::string& indent) {
  std::vector<std::string> lines;
  const std::string inner = indent + "    ";
  for (const auto& [key, item] : AsObject(value))
    lines.push_back(
        fmt::format("{}{}: {}", inner, ToText(json::string(key)), Indented(item, inner)));
  for (const json::value& item : AsArray(value)) lines.push_back(inner + Indented(item, inner));
  if (lines.empty()) return FormatScalar(value);
  return fmt::format("{}\n{}\n{}{}", value.is_array() ? '[' : '{', Join(lines, ",\n"), indent,
                     value.is_array() ? ']' : '}');
}

// No reader may take it for a number, a time or a truth value.
void EmitText(const std::string& text, YAML::Emitter& out) {
  constexpr std::array kWords = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  if (text.empty() || std::isalpha(static_cast<unsigned char>(text[0])) == 0 ||
      Contains(kWords, ToLower(text)))
    out << YAML::DoubleQuoted;
  out << text;
}

void Emit(const json::value& value, YAML::Emitter& out) {
  if (value.is_string()) return EmitText(AsString(value), out);
  if (!value.is_structured())
    return void(value.is_null() ? out << YAML::Null : out << FormatScalar(value));
  if (AsObject(value).empty() && AsArray(value).empty()) out << YAML::Flow;
  out << (value.is_array() ? YAML::BeginSeq : YAML::BeginMap);
  for (const auto& [key, item] : AsObject(value)) {
    EmitText(key, out);
    Emit(item, out);
  }
  for (const json::value& item : AsArray(value)) Emit(item, out);
  out << (value.is_array() ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

std::string FormatJson(const json::value& value) { return Indented(value, "") + "\n"; }

std::string FormatYaml(const json::value& value) {
  YAML::Emitter out;
  Emit(value, out);
  return fmt::format("{}\n", out.c_str());
}

}  // namespace amvgpu::console
