#include "health/checker.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"
#include "hardware/kfd_usage.h"
#include "health/sleep.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

const std::string& KeyOf(const Gpu& gpu) { return gpu.serial.empty() ? gpu.address : gpu.serial; }

// The exporter may name a partition by its platform device, or by its index as the PCI function.
bool Names(const std::string& device, const Gpu& gpu) {
  if (device == gpu.address) return true;
  return gpu.partition > 0 && !device.empty() &&
         (device == gpu.platform_device ||
          device == gpu.address.substr(0, gpu.address.size() - 1) + std::to_string(gpu.partition));
}

}  // namespace

HealthChecker::HealthChecker(const HealthOptions& options, const HardwareSources& hardware,
                             std::string fault_file, std::function<void()> on_news)
    : options_(options),
      hardware_(hardware),
      fault_file_(std::move(fault_file)),
      boot_id_(ReadValue("/proc/sys/kernel/random/boot_id").value_or("")),
      on_news_(std::move(on_news)),
      records_(LoadFaults(fault_file_, boot_id_)),
      prober_(hardware.dev_root, /*in_full=*/false) {
  if (!options.exporter_socket.empty())
    exporter_.emplace(options.exporter_socket, options.between_readings());
}

void HealthChecker::RecordScan(const std::vector<Gpu>& offered) {
  liveness_.RecordScan(offered);
  for (Gpu gpu : offered) {
    if (FindBy(offered, &Gpu::address, gpu.address)->id != gpu.id) continue;
    Patient* const known = Find(patients_, gpu.address);
    if (known != nullptr && gpu.serial.empty())
      gpu.serial = known->first.serial;  // unreadable in a reset
    if (known != nullptr && KeyOf(known->first) == KeyOf(gpu)) {
      known->first = gpu;
      known->next_listing = {};
    } else {
      // What was noted while its serial number could not be read.
      if (known != nullptr && known->first.serial.empty() && records_[KeyOf(gpu)].fault.empty())
        records_[KeyOf(gpu)].fault = std::exchange(records_[gpu.address], {}).fault;
      patients_.insert_or_assign(gpu.address,
                                 Patient{gpu, Judge(records_[KeyOf(gpu)], options_.ecc_threshold)});
    }
  }
  next_probe_ = next_read_ = {};
}

void HealthChecker::CheckHealth(const std::string& set_aside, bool use_smi) {
  LookAtPower();
  FollowWithSmi(use_smi);
  SmiWatch::News news = smi_ ? smi_->Take() : SmiWatch::News();
  samples_.smi_is_up = news.is_up;
  Hear(news.events);
  Probe(set_aside);
  Read(set_aside, std::move(news.round));
  if (const auto answer = exporter_ ? exporter_->Take() : std::nullopt) HearExporter(*answer);
  Conclude();
}

Deadline HealthChecker::NextCheck() const {
  const bool is_steady =
      is_saved_ && !has_heard_exporter_ && std::ranges::all_of(patients_, [&](const auto& entry) {
        const CardHealth* const health = Find(health_report_.cards, entry.first);
        const PowerState& power = entry.second.power;
        return health != nullptr && *health == CardHealth() && !power.is_asleep &&
               !power.sleeps_after;
      });
  return is_steady ? std::min(next_probe_, next_read_) : Deadline();
}

bool HealthChecker::Clear(const std::string& address) {
  Patient* const patient = Find(patients_, address);
  if (patient == nullptr) return false;
  patient->judge.Clear();
  next_probe_ = {};
  return true;
}

std::string HealthChecker::FolderOfCard(const std::string& address) const {
  return hardware_.sysfs_root + "/bus/pci/devices/" + address;
}

// Only a card that is idle and well is allowed to sleep.
void HealthChecker::LookAtPower() {
  std::optional<std::vector<ProcessUsage>> kfd_users;
  const auto is_in_use = [&](const Gpu& gpu) {
    if (!kfd_users) kfd_users = ReadKfdUsage(hardware_.sysfs_root);
    return std::ranges::any_of(
        *kfd_users, [&](const ProcessUsage& user) { return user.vram.contains(gpu.kfd_id); });
  };
  // A card that never sleeps changes only when an administrator says so. A probe would wake it.
  const bool looks_at_all = Clock::now() >= std::min(next_probe_, next_look_at_power_);
  if (looks_at_all) next_look_at_power_ = After(seconds(10));
  for (auto& [address, patient] : patients_) {
    PowerState& power = patient.power;
    if (looks_at_all || power.is_asleep || power.sleeps_after)
      power = ReadPowerState(FolderOfCard(address));
    patient.may_touch = MayTouchIdleCard(power, patient.last_touched, Clock::now()) ||
                        !health_report_.cards[address].fault.empty() ||
                        liveness_.FailedLastProbe(address) ||
                        (!power.is_asleep && is_in_use(patient.first));
    Samples::OfCard& samples = samples_.cards[address];
    samples.is_asleep = power.is_asleep;
    if (!power.is_asleep) continue;
    patient.judge.NoteSleep();
    samples.readings = ReadWhileAsleep(std::move(samples.readings), FolderOfCard(address));
  }
}

// The library lists the devices only as it starts.
void HealthChecker::FollowWithSmi(bool use_smi) {
  std::vector<std::pair<std::int64_t, bool>> ids;
  std::vector<int> minors;
  std::vector<int> unread_minors;
  for (const auto& [address, patient] : patients_) {
    if (!use_smi || hardware_.smi_library.empty() || liveness_.HealthOf(address).missing) continue;
    // The helper reads at its own pace, so a card that may sleep is read through sysfs.
    const bool may_sleep = patient.power.sleeps_after.has_value();
    ids.emplace_back(patient.first.kfd_id, may_sleep);
    (may_sleep ? unread_minors : minors).push_back(patient.first.render_minor);
  }
  if (std::exchange(followed_, ids) == ids) return;
  if (smi_) Hear(smi_->Take().events);
  smi_.reset();
  if (!ids.empty() && hardware_.AreThisMachines())
    smi_.emplace(SmiWatch::Options{hardware_.smi_library, options_.between_readings(),
                                   options_.reset_events, minors, unread_minors},
                 on_news_);
}

void HealthChecker::Hear(const std::vector<std::pair<int, SmiEvent>>& events) {
  for (const auto& [minor, event] : events) {
    for (auto& [address, patient] : patients_) {
      if (patient.first.render_minor != minor || liveness_.HealthOf(address).missing) continue;
      patient.judge.Hear(event, Clock::now());
      if (event == SmiEvent::kThermalThrottle) ++samples_.cards[address].throttles;
      if (event == SmiEvent::kBeforeReset) ++samples_.cards[address].resets;
      if (event == SmiEvent::kAfterReset) next_probe_ = next_read_ = {};
    }
  }
}

void HealthChecker::Probe(const std::string& set_aside) {
  const bool is_time = Clock::now() >= next_probe_;
  std::vector<std::string> addresses;
  for (auto& [address, patient] : patients_) {
    patient.probe_is_due = patient.probe_is_due || is_time;
    if (patient.may_touch && std::exchange(patient.probe_is_due, false) && address != set_aside &&
        !liveness_.HealthOf(address).missing)
      addresses.push_back(address);
  }
  if (!is_time && addresses.empty()) return;
  std::vector<Gpu> gpus;
  for (const Verdict& verdict : liveness_.Verdicts()) {
    if (Contains(addresses, verdict.gpu.address)) gpus.push_back(verdict.gpu);
  }
  const std::vector<StatusOr<DrmFacts>> answers = prober_.Probe(gpus);
  bool all_well = true;
  for (size_t i = 0; i < gpus.size(); ++i) {
    liveness_.RecordProbe(gpus[i].id, answers[i].status());
    patients_.at(gpus[i].address).last_touched = Clock::now();
    all_well = all_well && answers[i].ok();
  }
  if (!all_well) {
    next_probe_ = After(seconds(1));
  } else if (is_time) {
    next_probe_ =
        options_.pulse_seconds > 0 ? After(seconds(options_.pulse_seconds)) : Deadline::max();
  }
}

void HealthChecker::Read(const std::string& set_aside,
                         std::optional<std::map<int, Readings>> from_smi) {
  const bool is_time = from_smi || Clock::now() >= next_read_;
  if (!from_smi) from_smi.emplace();
  std::vector<std::string> addresses;
  std::vector<TimeoutRunner<Readings>::Call> calls;
  for (auto& [address, patient] : patients_) {
    patient.reading_is_due = patient.reading_is_due || is_time;
    if (!patient.may_touch || !std::exchange(patient.reading_is_due, false)) continue;
    samples_.cards[address].readings = {};
    if (address == set_aside || liveness_.HealthOf(address).missing) continue;
    addresses.push_back(address);
    calls.push_back(
        {address, std::bind_front(CompleteFromSysfs, (*from_smi)[patient.first.render_minor],
                                  FilesOf(patient))});
  }
  std::vector<std::optional<Readings>> answers = readers_.Run(std::move(calls), seconds(2));
  for (size_t i = 0; i < addresses.size(); ++i) {
    Readings& readings = samples_.cards[addresses[i]].readings =
        std::move(answers[i]).value_or(Readings());
    Patient& patient = patients_.at(addresses[i]);
    patient.last_touched = Clock::now();
    // All cards of an XGMI hive share this counter.
    if (!patient.first.xgmi_peers.empty()) readings.fatal_errors.reset();
    patient.judge.Read(readings);
  }
  // While the library works, its rounds set the pace.
  if (is_time)
    next_read_ = After(options_.between_readings() + seconds(samples_.smi_is_up ? 1 : 0));
}

// A driver that is still loading may not have made all of them yet.
const ReadingFiles& HealthChecker::FilesOf(Patient& patient) const {
  ReadingFiles& files = patient.files;
  if (Clock::now() >= patient.next_listing || files.hwmon.empty() || files.ras.empty()) {
    files = ListReadingFiles(FolderOfCard(patient.first.address));
    patient.next_listing = After(seconds(30));
  }
  return files;
}

void HealthChecker::HearExporter(const ExporterWatch::Answer& answer) {
  if (!answer.ok()) {
    const bool is_expected = has_heard_exporter_ || answer.status().code() != StatusCode::kNotFound;
    if (is_expected && health_report_.exporter_silence.empty())
      health_report_.exporter_silence = Message(answer.status());
    return;
  }
  has_heard_exporter_ = true;
  std::map<std::string, bool> healthy;
  for (const Verdict& verdict : liveness_.Verdicts()) {
    for (const auto& [device, is_healthy] : *answer) {
      if (Names(device, verdict.gpu))
        healthy.emplace(verdict.gpu.address, true).first->second &= is_healthy;
    }
  }
  std::vector<std::string> omitted;
  for (auto& [address, patient] : patients_) {
    if (healthy.contains(address)) {
      patient.judge.HearExporter(healthy[address]);
    } else {
      omitted.push_back(address);
    }
  }
  health_report_.exporter_silence =
      omitted.empty() ? "" : "it says nothing of " + Join(omitted, ", ");
}

void HealthChecker::Conclude() {
  for (auto& [address, patient] : patients_) {
    health_report_.cards[address] = patient.judge.Decide(liveness_.HealthOf(address), Clock::now());
    FaultRecord& record = records_[KeyOf(patient.first)];
    if (record == patient.judge.record()) continue;
    record = patient.judge.record();
    is_saved_ = false;
  }
  if (!is_saved_ || Clock::now() >= next_restore_) Save();
}

// On another thread, because the disk may hang.
void HealthChecker::Save() {
  const auto write = is_saved_ ? RestoreFaults : SaveFaults;
  const Status saved =
      saver_
          .Run({{fault_file_, std::bind_front(write, fault_file_, boot_id_, records_)}}, seconds(1))
          .front()
          .value_or(Unavailable("writing {} takes too long", fault_file_));
  is_saved_ = is_saved_ || saved.ok();
  next_restore_ = After(seconds(HoldsFaultHistory(records_) ? 2 : 30));
  save_problem_.Report(Message(WithContext(saved, "a fault may not survive a restart")));
}

std::vector<Verdict> HealthChecker::Verdicts() const {
  std::vector<Verdict> verdicts = liveness_.Verdicts();
  for (Verdict& verdict : verdicts) {
    const CardHealth* const health = Find(health_report_.cards, verdict.gpu.address);
    if (health != nullptr && !health->fault.empty()) verdict.fault = health->fault;
  }
  return verdicts;
}

}  // namespace amvgpu
