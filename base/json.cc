#include "base/json.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace amvgpu {
namespace {

const json::value& Nothing() {
  static const json::value nothing;
  return nothing;
}

}  // namespace

StatusOr<json::value> ParseJson(std::string_view text, json::storage_ptr storage) {
  boost::system::error_code error;
  json::value value = json::parse(text, error, std::move(storage), {.max_depth = kDeepestJson});
  if (error) return Invalid("bad JSON: {}", error.message());
  return value;
}

std::string ToText(const json::value& value) { return json::serialize(value); }

const json::value& At(const json::value& root, std::initializer_list<std::string_view> path) {
  const json::value* value = &root;
  for (const std::string_view key : path) {
    value = AsObject(*value).if_contains(key);
    if (value == nullptr) return Nothing();
  }
  return *value;
}

std::string AsString(const json::value& value) {
  return value.is_string() ? std::string(value.get_string()) : "";
}

std::string AsText(const json::value& value) {
  return value.is_number() || value.is_bool() ? ToText(value) : AsString(value);
}

bool IsTrue(const json::value& value) { return value.is_bool() && value.get_bool(); }

std::optional<std::int64_t> AsInteger(const json::value& value) {
  return value.is_int64() ? std::optional(value.get_int64()) : std::nullopt;
}

const json::array& AsArray(const json::value& value) {
  static const json::array empty;
  return value.is_array() ? value.get_array() : empty;
}

const json::object& AsObject(const json::value& value) {
  static const json::object empty;
  return value.is_object() ? value.get_object() : empty;
}

std::vector<std::string> AsStrings(const json::value& value) {
  std::vector<std::string> strings;
  for (const json::value& item : AsArray(value)) strings.push_back(AsString(item));
  return strings;
}

json::array ToJsonArray(const std::vector<std::string>& strings) {
  json::array array;
  for (const std::string& text : strings) array.emplace_back(text);
  return array;
}

}  // namespace amvgpu
