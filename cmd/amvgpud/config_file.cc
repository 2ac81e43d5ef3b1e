#include "cmd/amvgpud/config_file.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr size_t kLongestFile = 64 << 10;
constexpr size_t kMaxValues = 256;

StatusOr<Setting> ReadSetting(const YAML::Node& key, const YAML::Node& value) {
  Setting setting{.key = key.Scalar(), .line = key.Mark().line + 1};
  Status malformed = Invalid("line {}: {} must be a value or a list of at most {} values",
                             setting.line, Quote(setting.key), kMaxValues);
  if (value.IsMap() || value.size() > kMaxValues) return malformed;
  if (value.IsScalar() && !value.Scalar().empty()) setting.values.push_back(value.Scalar());
  for (const YAML::Node& item : value) {
    if (!item.IsScalar()) return malformed;
    setting.values.push_back(item.Scalar());
  }
  return setting;
}

struct Skipper final : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;
  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}
};

// At a stray comma, yaml-cpp finds empty documents for ever.
bool HasEnd(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Skipper skipper;
  for (size_t documents = 0; documents <= text.size(); ++documents) {
    if (!parser.HandleNextDocument(skipper)) return true;
  }
  return false;
}

StatusOr<std::vector<Setting>> Parse(const std::string& text) try {
  if (!HasEnd(text))
    return Invalid(
        "not valid YAML: a stray character, such as a comma, stands outside any setting");
  std::vector<Setting> settings;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (document.IsNull()) continue;
    if (!document.IsMap()) return Invalid("it must hold lines of the form \"key: value\"");
    for (const auto& entry : document) {
      ASSIGN_OR_RETURN(settings.emplace_back(), ReadSetting(entry.first, entry.second));
    }
  }
  return settings;
} catch (const YAML::Exception& error) {
  return Invalid("line {}: not valid YAML: {}", error.mark.line + 1, error.msg);
}

}  // namespace

StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kLongestFile));
  StatusOr<std::vector<Setting>> settings = Parse(text);
  if (!settings.ok()) return WithContext(settings.status(), path);
  return settings;
}

}  // namespace amvgpu
