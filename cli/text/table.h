// Text for a terminal.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace amvgpu::console {

struct Style {
  bool colour = false;
  bool unicode = false;
  bool wide = false;
  bool headers = true;
};

enum class Tone { kPlain, kGood, kWarning, kBad, kFaint, kStrong };

// Control characters become "?", so that no object can steer the terminal.
std::string Printable(std::string_view text);
// Printable, and coloured if the style is.
std::string Paint(std::string_view text, Tone tone, const Style& style);

struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): most cells are plain text.
  Cell(std::string content, Tone colour = Tone::kPlain) : text(std::move(content)), tone(colour) {}
  Cell(const char* content) : text(content) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Tone tone = Tone::kPlain;
};
using Rows = std::vector<std::vector<Cell>>;

// Columns as kubectl aligns them. The first row is the header.
std::string FormatTable(const Rows& rows, const Style& style = {}, std::string_view indent = "");

// Three shades: what is used, what is only booked, and the rest. Any amount above 0 shows.
std::string Bar(std::int64_t used, std::int64_t booked, std::int64_t total, const Style& style);

// Breaks lines at spaces, and indents all but the first.
std::string Wrap(std::string_view text, std::string_view indent);

// Such as "512Mi" and "1.5Gi".
std::string FormatMiB(std::int64_t mib);

}  // namespace amvgpu::console
