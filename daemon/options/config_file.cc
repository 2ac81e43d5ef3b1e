#include "daemon/options/config_file.h"

#include <yaml-cpp/yaml.h>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr size_t kLongestFile = 64 << 10;
constexpr size_t kMostValues = 256;

StatusOr<Setting> ReadSetting(const YAML::Node& key, const YAML::Node& value) {
  Setting setting{.key = key.Scalar(), .line = key.Mark().line + 1};
  Status malformed = Invalid("line {}: {} must be a value or a list of at most {} values",
                             setting.line, Quote(setting.key), kMostValues);
  if (value.IsMap() || value.size() > kMostValues) return malformed;
  if (value.IsScalar() && !value.Scalar().empty()) setting.values.push_back(value.Scalar());
  for (const YAML::Node& item : value) {
    if (!item.IsScalar()) return malformed;
    setting.values.push_back(item.Scalar());
  }
  return setting;
}

StatusOr<std::vector<Setting>> Parse(const std::string& text) try {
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
