// A card's sensors and error counters. They describe the whole card, never a partition. What is
// absent is unknown, which is no fault.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace amvgpu {

struct Readings {
  struct Temperature {
    double celsius = 0;
    std::optional<double> critical;
  };
  // Since the driver was loaded.
  struct Errors {
    std::int64_t uncorrectable = 0;
    std::int64_t correctable = 0;
    std::optional<std::int64_t> deferred;
  };
  struct BadPages {
    std::int64_t retired = 0;
    std::int64_t pending = 0;
    std::int64_t failed = 0;  // could not be retired
  };

  std::optional<std::int64_t> used_bytes;
  std::optional<std::int64_t> busy_percent;
  std::optional<double> watts;
  std::map<std::string, Temperature> temperatures;  // by "edge", "junction" and "mem"
  std::map<std::string, Errors> errors;             // by block, such as "umc"
  std::optional<BadPages> bad_pages;
  std::optional<std::int64_t> fatal_errors;
};

// Adds what `known` lacks, from the card's PCI device folder. It blocks if the card hangs.
Readings CompleteFromSysfs(Readings known, const std::string& folder);

// What holds for a card that sleeps, without waking it: it has no sensor readings, is not busy, and
// its error counts are as in `last`.
Readings ReadWhileAsleep(Readings last, const std::string& folder);

}  // namespace amvgpu
