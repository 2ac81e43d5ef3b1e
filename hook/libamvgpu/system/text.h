// Reading and writing short texts with no heap.
#pragma once

#include <cstdint>
#include <string_view>

namespace amvgpu::hook {

// Each of these removes from the front of `text` what it reads.
bool TakePrefix(std::string_view& text, std::string_view prefix);
// False if there is no digit, or the number passes 64 bits.
bool TakeNumber(std::string_view& text, std::uint64_t& number, unsigned base = 10);
// Up to `separator`, which is dropped, or to the end.
std::string_view TakeUntil(std::string_view& text, char separator);

// -1 if `c` is no hexadecimal digit.
int DigitValue(char c);

// The whole of `text` as a decimal number.
bool ParseNumber(std::string_view text, std::uint64_t& number);
std::string_view Trim(std::string_view text);

// A path or a message. What does not fit is cut off.
class Text {
 public:
  template <typename... Parts>
  explicit Text(const Parts&... parts) {
    buffer_[0] = '\0';
    (Add(parts), ...);
  }

  void Add(std::string_view part);
  void Add(std::uint64_t number);

  const char* c_str() const { return buffer_; }
  std::string_view view() const { return {buffer_, size_}; }

 private:
  char buffer_[512];
  size_t size_ = 0;
};

// The number in a one-value file.
bool ReadNumberFile(const Text& path, std::uint64_t& number);

// Null if it is not set.
const char* EnvironmentVariable(std::string_view name);

}  // namespace amvgpu::hook
