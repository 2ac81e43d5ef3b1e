// Turns one card's signals into its health. No I/O.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/node_status.h"
#include "base/clock.h"
#include "hardware/readings.h"
#include "hardware/smi/helper.h"

namespace amvgpu {

// What must outlive the plugin.
struct FaultRecord {
  std::string fault;  // a lasting one
  // What an operator has accepted by clearing a fault: by block, and for "pages" and "fatal".
  std::map<std::string, std::int64_t> accepted;

  bool operator==(const FaultRecord&) const = default;
  // The driver's counters start again at 0. The card itself stores its bad pages.
  void ForgetCounters();
};

class Judge {
 public:
  // A passing fault ends after this long without a sign of it. Each relapse doubles the time.
  static constexpr auto kQuietFor = std::chrono::seconds(5);
  static constexpr int kHotReadings = 3;

  // More than `threshold` uncorrectable errors in one block are a lasting fault.
  Judge(FaultRecord record, int threshold) : record_(std::move(record)), threshold_(threshold) {}

  void Read(const Readings& readings);
  // It has no temperature to read, and the last ones no longer hold.
  void NoteSleep() { hot_readings_ = 0; }
  void Hear(SmiEvent event, Deadline now);
  void HearExporter(bool healthy) { exporter_objects_ = !healthy; }
  // The operator's word. What is still wrong comes back, but counts so far are accepted.
  void Clear();

  // `liveness` is what the scans and probes hold against the card. Call it about once a second.
  CardHealth Decide(const CardHealth& liveness, Deadline now);

  const FaultRecord& record() const { return record_; }

 private:
  // Returns how far the counter is above what was accepted.
  std::int64_t Count(const std::string& counter, std::int64_t value);
  std::string PresentFault(const CardHealth& liveness, Deadline now);

  FaultRecord record_;
  int threshold_;
  std::map<std::string, std::int64_t> counts_;
  std::string warning_;
  std::string too_hot_;
  int hot_readings_ = 0;
  Deadline resetting_until_;
  bool was_reset_ = false;
  bool exporter_objects_ = false;

  CardHealth passing_;
  Deadline well_at_;  // when the passing fault ends, or ended
  Duration quiet_for_{0};
};

}  // namespace amvgpu
