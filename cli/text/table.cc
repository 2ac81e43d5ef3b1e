#include "cli/text/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace amvgpu::console {
namespace {

size_t WidthOf(std::string_view text) {
  return std::count_if(text.begin(), text.end(),
                       [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool is_c1 =
        byte == 0xc2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xa0;
    printable += byte < ' ' || byte == 0x7f || is_c1 ? '?' : text[i];
    if (is_c1) ++i;
  }
  return printable;
}

std::string Paint(std::string_view text, Tone tone, const Style& style) {
  constexpr std::array kCodes = {0, 32, 33, 31, 2, 1};
  return style.colour && tone != Tone::kPlain
             ? fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(tone)),
                           Printable(text))
             : Printable(text);
}

std::string FormatTable(const Rows& rows, const Style& style, std::string_view indent) {
  constexpr size_t kGap = 3;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i].text));
  }
  std::string text;
  for (size_t line = style.headers ? 0 : 1; line < rows.size(); ++line) {
    text += indent;
    for (size_t i = 0; i < rows[line].size(); ++i) {
      const Cell& cell = rows[line][i];
      text.append(Paint(cell.text, cell.text.empty() ? Tone::kPlain : cell.tone, style))
          .append(widths[i] + kGap - WidthOf(cell.text), ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string Bar(std::int64_t used, std::int64_t booked, std::int64_t total, const Style& style) {
  constexpr std::int64_t kCells = 10;
  const auto cells = [&](std::int64_t amount) {
    return amount <= 0 || total <= 0
               ? 0
               : std::max<std::int64_t>(1, (std::min(amount, total) * kCells + total / 2) / total);
  };
  const std::array shades = style.unicode ? std::array{"█", "▒", "·"} : std::array{"#", "=", "."};
  std::string bar;
  for (std::int64_t i = 0; i < kCells; ++i)
    bar += shades.at(i < cells(used) ? 0 : i < cells(booked) ? 1 : 2);
  return bar;
}

std::string Wrap(std::string_view text, std::string_view indent) {
  constexpr size_t kColumns = 100;
  std::string wrapped;
  size_t column = indent.size();
  for (const std::string& word : SplitList(Printable(text), ' ')) {
    const bool breaks = !wrapped.empty() && column + 1 + word.size() > kColumns;
    if (!wrapped.empty()) wrapped += breaks ? fmt::format("\n{}", indent) : " ";
    column = (breaks ? indent.size() : column + 1) + word.size();
    wrapped += word;
  }
  return wrapped;
}

std::string FormatMiB(std::int64_t mib) {
  if (mib < 1024) return mib == 0 ? "0" : fmt::format("{}Mi", mib);
  std::string number = fmt::format("{:.1f}", static_cast<double>(mib) / 1024);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + "Gi";
}

}  // namespace amvgpu::console
