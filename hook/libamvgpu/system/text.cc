#include "hook/libamvgpu/system/text.h"

#include <fcntl.h>
#include <unistd.h>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

int DigitValue(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return -1;
}

bool TakeNumber(std::string_view& text, std::uint64_t& number, unsigned base) {
  const size_t length = text.size();
  number = 0;
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto digit = static_cast<unsigned>(DigitValue(text.front()));
    if (digit >= base) break;
    if (__builtin_mul_overflow(number, base, &number) ||
        __builtin_add_overflow(number, digit, &number)) {
      return false;
    }
  }
  return text.size() < length;
}

std::string_view TakeUntil(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view piece(text.data(), end == std::string_view::npos ? text.size() : end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return piece;
}

bool ParseNumber(std::string_view text, std::uint64_t& number) {
  return TakeNumber(text, number) && text.empty();
}

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

void Text::Add(std::string_view part) {
  for (const char c : part) {
    if (size_ + 1 < sizeof buffer_) buffer_[size_++] = c;
  }
  buffer_[size_] = '\0';
}

void Text::Add(std::uint64_t number) {
  if (number >= 10) Add(number / 10);
  const char digit = static_cast<char>('0' + number % 10);
  Add(std::string_view(&digit, 1));
}

bool ReadNumberFile(const Text& path, std::uint64_t& number) {
  char buffer[32];
  return ParseNumber(Trim(File(path.c_str(), O_RDONLY).Read(buffer, sizeof buffer)), number);
}

const char* EnvironmentVariable(std::string_view name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    if (TakePrefix(text, name) && text.starts_with('=')) return *entry + name.size() + 1;
  }
  return nullptr;
}

}  // namespace amvgpu::hook
