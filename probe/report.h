// The probe's output: lines of a name and a value. Memory is in MiB.
#pragma once

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace probe {

inline constexpr std::uint64_t kMiB = 1 << 20;

// Ends a trial that cannot measure what it is for. Its text becomes the line "error".
struct Obstacle : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void Say(const std::string& name, const std::string& value) {
  std::printf("%s %s\n", name.c_str(), value.substr(0, value.find('\n')).c_str());
}

inline void Say(const std::string& name, std::uint64_t value) { Say(name, std::to_string(value)); }

}  // namespace probe
