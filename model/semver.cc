#include "model/semver.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace amvgpu {
namespace {

using Identifiers = std::vector<std::string_view>;

struct SemVerParts {
  Identifiers numbers;
  Identifiers pre_release;
  Identifiers build;
};

SemVerParts SplitSemVer(std::string_view text) {
  const auto cut_after = [&text](char mark) {
    const size_t at = text.find(mark);
    if (at == std::string_view::npos) return Identifiers();
    Identifiers tail = Split(text.substr(at + 1), '.');
    text = text.substr(0, at);
    return tail;
  };
  SemVerParts parts;
  parts.build = cut_after('+');
  parts.pre_release = cut_after('-');
  parts.numbers = Split(text, '.');
  return parts;
}

bool IsNumeric(std::string_view identifier) {
  return identifier.find_first_not_of("0123456789") == std::string_view::npos;
}

bool IsIdentifier(std::string_view identifier) {
  return !identifier.empty() &&
         ToLower(identifier).find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz-") ==
             std::string::npos;
}

bool IsOrderedIdentifier(std::string_view identifier) {
  return IsIdentifier(identifier) &&
         !(IsNumeric(identifier) && identifier.size() > 1 && identifier[0] == '0');
}

// Numbers come before words. They have no leading zeros, so the longer is the greater.
std::strong_ordering CompareIdentifiers(const Identifiers& a, const Identifiers& b) {
  const auto key = [](std::string_view it) {
    return std::pair(IsNumeric(it) ? it.size() : std::string_view::npos, it);
  };
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i] != b[i]) return key(a[i]) <=> key(b[i]);
  }
  return a.size() <=> b.size();
}

}  // namespace

std::optional<SemVer> ParseSemVer(std::string_view text) {
  const SemVerParts parts = SplitSemVer(text);
  const auto is_number = [](std::string_view it) {
    return IsOrderedIdentifier(it) && ParseNumber<std::int64_t>(it).has_value();
  };
  if (parts.numbers.size() != 3 || !std::ranges::all_of(parts.numbers, is_number) ||
      !std::ranges::all_of(parts.pre_release, IsOrderedIdentifier) ||
      !std::ranges::all_of(parts.build, IsIdentifier))
    return std::nullopt;
  return SemVer{std::string(text)};
}

std::strong_ordering CompareSemVers(const SemVer& a, const SemVer& b) {
  const SemVerParts first = SplitSemVer(a.text);
  const SemVerParts second = SplitSemVer(b.text);
  if (first.numbers != second.numbers) return CompareIdentifiers(first.numbers, second.numbers);
  if (first.pre_release.empty() != second.pre_release.empty())
    return first.pre_release.empty() ? std::strong_ordering::greater : std::strong_ordering::less;
  return CompareIdentifiers(first.pre_release, second.pre_release);
}

std::int64_t NumberOfSemVer(const SemVer& version, size_t position) {
  return ParseNumber<std::int64_t>(SplitSemVer(version.text).numbers[position]).value_or(0);
}

}  // namespace amvgpu
