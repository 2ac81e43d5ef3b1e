// Versions as semver.org 2.0.0 defines them.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace amvgpu {

struct SemVer {
  std::string text;

  bool operator==(const SemVer&) const = default;
};

std::optional<SemVer> ParseSemVer(std::string_view text);

// By precedence, which ignores what follows a "+". Both must be valid.
std::strong_ordering CompareSemVers(const SemVer& a, const SemVer& b);

// Position 0 is the major number, 1 the minor and 2 the patch.
std::int64_t NumberOfSemVer(const SemVer& version, size_t position);

}  // namespace amvgpu
