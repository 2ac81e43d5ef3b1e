// Gathers every signal of the offered cards, and has each card judged.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/log.h"
#include "base/timeout_runner.h"
#include "hardware/discoverer.h"
#include "hardware/power.h"
#include "health/exporter.h"
#include "health/fault_file.h"
#include "health/liveness.h"
#include "health/options.h"
#include "health/smi_watch.h"

namespace amvgpu {

// What changes seldom.
struct HealthReport {
  std::map<std::string, CardHealth> cards;  // by PCI address
  std::string exporter_silence;             // what it no longer tells us

  bool operator==(const HealthReport&) const = default;
};

// What changes all the time.
struct Samples {
  struct OfCard {
    Readings readings;
    std::int64_t resets = 0;
    std::int64_t throttles = 0;
    bool is_asleep = false;
  };
  std::map<std::string, OfCard> cards;  // by PCI address
  bool smi_is_up = false;
};

// Not thread-safe.
class HealthChecker {
 public:
  // `on_news` is called from another thread when CheckHealth should run at once.
  HealthChecker(const HealthOptions& options, const HardwareSources& hardware,
                std::string fault_file, std::function<void()> on_news);

  void RecordScan(const std::vector<Gpu>& offered);
  // Leaves `set_aside`, a PCI address, alone. Without `use_smi`, nothing of ours has the driver
  // open when it returns.
  void CheckHealth(const std::string& set_aside, bool use_smi);
  // Until then CheckHealth has nothing to do, unless `on_news` is called.
  Deadline NextCheck() const;
  // Returns whether there is such a card.
  bool Clear(const std::string& address);

  // A card's fault covers all its partitions.
  std::vector<Verdict> Verdicts() const;
  const HealthReport& health_report() const { return health_report_; }
  const Samples& samples() const { return samples_; }

 private:
  struct Patient {
    Gpu first;  // partition
    Judge judge;
    PowerState power;
    Deadline last_touched;
    bool may_touch = true;  // in this call of CheckHealth
    // Each stays set until the card may be touched.
    bool probe_is_due = false;
    bool reading_is_due = false;
    ReadingFiles files;
    Deadline next_listing;
  };

  std::string FolderOfCard(const std::string& address) const;
  void LookAtPower();
  void FollowWithSmi(bool use_smi);
  void Hear(const std::vector<std::pair<int, SmiEvent>>& events);
  void Probe(const std::string& set_aside);
  void Read(const std::string& set_aside, std::optional<std::map<int, Readings>> from_smi);
  const ReadingFiles& FilesOf(Patient& patient) const;
  void HearExporter(const ExporterWatch::Answer& answer);
  void Conclude();
  void Save();

  const HealthOptions& options_;
  const HardwareSources& hardware_;
  const std::string fault_file_;
  const std::string boot_id_;
  const std::function<void()> on_news_;

  Liveness liveness_;
  std::map<std::string, Patient> patients_;  // by PCI address
  FaultRecords records_;
  bool is_saved_ = true;
  TimeoutRunner<Status> saver_;
  Deadline next_restore_;
  log::Problem save_problem_;
  HealthReport health_report_;
  Samples samples_;

  RenderNodeProber prober_;
  Deadline next_probe_;
  Deadline next_look_at_power_;
  TimeoutRunner<Readings> readers_;
  Deadline next_read_;
  // What smi_ was started for: KFD ids, and whether each card may sleep.
  std::vector<std::pair<std::int64_t, bool>> followed_;
  std::optional<SmiWatch> smi_;
  std::optional<ExporterWatch> exporter_;
  bool has_heard_exporter_ = false;
};

}  // namespace amvgpu
