// The program that loads ROCm SMI, which may be missing, hang or abort. It reports on descriptor 3,
// as the library prints to standard output, with one JSON object on each line:
//
//   {"error": TEXT}                    before it gives up
//   {"minor": N, "name": TEXT}         for each device
//   {"minor": N, "readings": {...}}    for each card that it follows
//   {"minor": N, "event": NUMBER}      as KFD numbers them
//   {"done": true}                     after the names, and after each round of readings
//
// With the argument LIBRARY alone it names the devices. With LIBRARY SECONDS listen|poll MINOR...
// it follows the cards with these render minors until it is killed. Of a card that is given as
// events:MINOR it reads nothing. Listening opens /dev/kfd.
#pragma once

namespace amvgpu {

inline constexpr const char* kSmiHelperName = "amvgpu-smi-helper";
inline constexpr int kSmiReportFd = 3;

enum class SmiEvent { kThermalThrottle = 2, kBeforeReset = 3, kAfterReset = 4 };

}  // namespace amvgpu
