// A card's sensors and error counters. They describe the whole card, never a partition. What is
// absent is unknown, which is no fault.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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

// Where a card's readings are. The driver makes these files as it takes the card, so one listing
// serves many readings.
struct ReadingFiles {
  std::string folder;              // the card's PCI device folder
  std::vector<std::string> hwmon;  // the names in its folder of that name
  std::vector<std::string> ras;
};

ReadingFiles ListReadingFiles(const std::string& folder);

// Adds what `known` lacks. It blocks if the card hangs.
Readings CompleteFromSysfs(Readings known, const ReadingFiles& files);

// What holds for a card that sleeps, without waking it: it has no sensor readings, is not busy, and
// its error counts are as in `last`.
Readings ReadWhileAsleep(Readings last, const std::string& folder);

}  // namespace amvgpu
