// The functions that the compiler and <string_view> may call. They stay inside the library.
#include <cstddef>

using Byte = unsigned char;

extern "C" {

void* memset(void* to, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<Byte*>(to)[i] = static_cast<Byte>(value);
  return to;
}

void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) static_cast<Byte*>(to)[i] = static_cast<const Byte*>(from)[i];
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const int difference = static_cast<const Byte*>(left)[i] - static_cast<const Byte*>(right)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

const void* memchr(const void* bytes, int value, size_t size) {
  for (const Byte* at = static_cast<const Byte*>(bytes); size > 0; ++at, --size) {
    if (*at == static_cast<Byte>(value)) return at;
  }
  return nullptr;
}

size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}

}  // extern "C"
