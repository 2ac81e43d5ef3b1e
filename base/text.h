// String handling for std::string_view, which Debian's Abseil does not accept.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace amvgpu {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);

// Keeps empty pieces: "a;" gives {"a", ""}.
std::vector<std::string_view> Split(std::string_view text, char separator);

// The items of a list as people type it: trimmed, and without empty ones.
std::vector<std::string> SplitList(std::string_view text, char separator = ',');

std::string Join(const std::vector<std::string>& pieces, std::string_view separator);

// In `pattern`, "h" stands for a hexadecimal digit.
bool HasShape(std::string_view text, std::string_view pattern);

// Someone else's text, made safe and short enough to stand in a message.
std::string Quote(std::string_view text);

// Sixteen hexadecimal digits that tell texts apart, and are the same in every release. It is no
// defence against forgery.
std::string Fingerprint(std::string_view text);

// The whole of `text` as a number, or nothing if it is not one or does not fit.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text, int base = 10) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(end - text.size(), end, number, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

// For a setting: always decimal, and the error gives the bounds.
StatusOr<int> ParseWholeNumber(std::string_view text, int least, int most);

}  // namespace amvgpu
