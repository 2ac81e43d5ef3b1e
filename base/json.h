// Reading JSON that others wrote. What is absent or of another type reads as empty.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace amvgpu {

namespace json = boost::json;

inline constexpr size_t kDeepestJson = 128;

StatusOr<json::value> ParseJson(std::string_view text, json::storage_ptr storage = {});
std::string ToText(const json::value& value);

// At(pod, {"metadata", "name"}); null if the path leads nowhere.
const json::value& At(const json::value& root, std::initializer_list<std::string_view> path);

std::string AsString(const json::value& value);
// Also a number or a boolean, as it would be written.
std::string AsText(const json::value& value);
bool IsTrue(const json::value& value);
std::optional<std::int64_t> AsInteger(const json::value& value);
const json::array& AsArray(const json::value& value);
const json::object& AsObject(const json::value& value);
std::vector<std::string> AsStrings(const json::value& value);

json::array ToJsonArray(const std::vector<std::string>& strings);

}  // namespace amvgpu
