// Splits the CEL of a device selector into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace amvgpu::cel {

struct Token {
  enum class Kind : std::uint8_t { kName, kNumber, kString, kSymbol, kEnd };

  Kind kind;
  std::string text;  // of a string: its value
};

// Without white space and comments. The last token is kEnd.
StatusOr<std::vector<Token>> Tokenize(std::string_view text);

}  // namespace amvgpu::cel
