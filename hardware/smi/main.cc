#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"
#include "hardware/smi/helper.h"

namespace amvgpu {
namespace {

// In one write, so that the reader wakes once.
void ReportAll(const std::vector<json::object>& objects) {
  std::string lines;
  for (const json::object& object : objects) lines += ToText(object) + "\n";
  if (write(kSmiReportFd, lines.data(), lines.size()) != std::ssize(lines)) _exit(1);
}

void Report(const json::object& object) { ReportAll({object}); }

int GiveUp(std::string_view why) {
  Report({{"error", why}});
  return 1;
}

// Only getters whose form is the same from ROCm 6.4 on.
class Library {
 public:
  explicit Library(void* handle) : handle_(handle) {}

  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(handle_, name));
    return function == nullptr ? -1 : function(arguments...);
  }

  // Null if the getter fails.
  template <typename Number, typename... Arguments>
  json::value Get(const char* name, Arguments... arguments) const {
    Number number{};
    return Call(name, arguments..., &number) == 0 ? json::value(number) : json::value();
  }

 private:
  void* handle_;
};

json::object Temperatures(const Library& smi, std::uint32_t device) {
  constexpr int kCurrent = 0;
  constexpr int kCritical = 5;
  json::object sensors;
  std::uint32_t sensor = 0;
  for (const char* label : {"edge", "junction", "mem"}) {
    const auto read = [&](int metric) {
      return smi.Get<std::int64_t>("rsmi_dev_temp_metric_get", device, sensor, metric);
    };
    if (const json::value now = read(kCurrent); !now.is_null())
      sensors[label] = {{"now", now}, {"critical", read(kCritical)}};
    ++sensor;
  }
  return sensors;
}

json::object Errors(const Library& smi, std::uint32_t device) {
  json::object blocks;
  std::uint64_t bit = 1;
  for (const char* block :
       {"umc", "sdma", "gfx", "mmhub", "athub", "pcie_bif", "hdp", "xgmi_wafl"}) {
    std::array<std::uint64_t, 2> counts{};
    if (smi.Call("rsmi_dev_ecc_count_get", device, bit, counts.data()) == 0)
      blocks[block] = {{"ce", counts[0]}, {"ue", counts[1]}};
    bit <<= 1;
  }
  return blocks;
}

json::value BadPages(const Library& smi, std::uint32_t device) {
  struct Record {
    std::uint64_t address;
    std::uint64_t size;
    std::uint32_t status;
  };
  std::uint32_t count = 1 << 14;
  static std::array<Record, 1 << 14> records;
  if (smi.Call("rsmi_dev_memory_reserved_pages_get", device, &count, records.data()) != 0 ||
      count > records.size())
    return {};
  std::array<int, 3> by_status{};
  for (size_t i = 0; i < count; ++i) {
    if (records[i].status < by_status.size()) ++by_status[records[i].status];
  }
  return {{"retired", by_status[0]}, {"pending", by_status[1]}, {"failed", by_status[2]}};
}

json::object Read(const Library& smi, std::uint32_t device) {
  constexpr int kVram = 0;
  std::uint64_t microwatts = 0;
  int kind = 0;
  const bool has_power = smi.Call("rsmi_dev_power_get", device, &microwatts, &kind) == 0;
  return {{"used", smi.Get<std::uint64_t>("rsmi_dev_memory_usage_get", device, kVram)},
          {"busy", smi.Get<std::uint32_t>("rsmi_dev_busy_percent_get", device)},
          {"microwatts", has_power ? json::value(microwatts) : json::value()},
          {"millidegrees", Temperatures(smi, device)},
          {"errors", Errors(smi, device)},
          {"pages", BadPages(smi, device)}};
}

using Minors = std::map<std::uint32_t, std::uint32_t>;  // render minors, by the library's index

bool Subscribe(const Library& smi, const Minors& minors) {
  std::uint64_t mask = 0;
  for (const SmiEvent event :
       {SmiEvent::kThermalThrottle, SmiEvent::kBeforeReset, SmiEvent::kAfterReset})
    mask |= std::uint64_t{1} << (static_cast<int>(event) - 1);
  bool listens = false;
  for (const auto& [device, minor] : minors) {
    if (smi.Call("rsmi_event_notification_init", device) == 0 &&
        smi.Call("rsmi_event_notification_mask_set", device, mask) == 0)
      listens = true;
  }
  return listens;
}

void PassOnEvents(const Library& smi, const Minors& minors, Deadline until) {
  struct Notice {
    std::uint32_t device;
    int event;
    std::array<char, 96> message;
  };
  while (Clock::now() < until) {
    std::array<Notice, 32> notices{};
    auto count = static_cast<std::uint32_t>(notices.size());
    if (smi.Call("rsmi_event_notification_get", static_cast<int>(TimeLeft(until).count()), &count,
                 notices.data()) != 0)
      count = 0;
    for (size_t i = 0; i < count && i < notices.size(); ++i) {
      if (const std::uint32_t* const minor = Find(minors, notices[i].device))
        Report({{"minor", *minor}, {"event", notices[i].event}});
    }
    std::this_thread::sleep_for(Duration(10));  // a call that fails at once must not spin
  }
}

// In one write if the cards answer quickly, which wakes the plugin only once. Slow ones are
// reported as they come, or else the plugin would take a long round for a hang.
void ReportRound(const Library& smi, const Minors& to_read) {
  const Deadline slow_from = After(Duration(500));
  std::vector<json::object> unsent;
  for (const auto& [device, minor] : to_read) {
    unsent.push_back({{"minor", minor}, {"readings", Read(smi, device)}});
    if (Clock::now() >= slow_from) ReportAll(std::exchange(unsent, {}));
  }
  unsent.push_back({{"done", true}});
  ReportAll(unsent);
}

[[noreturn]] void Follow(const Library& smi, const Minors& minors, const Minors& to_read,
                         std::chrono::seconds period, bool may_listen) {
  const bool listens = may_listen && Subscribe(smi, minors);
  for (;;) {
    const Deadline next = After(period);
    ReportRound(smi, to_read);
    if (listens) PassOnEvents(smi, minors, next);
    std::this_thread::sleep_until(next);
  }
}

int Name(const Library& smi, const Minors& minors) {
  for (const auto& [device, minor] : minors) {
    std::array<char, 256> name{};
    if (smi.Call("rsmi_dev_market_name_get", device, name.data(),
                 static_cast<std::uint32_t>(name.size() - 1)) == 0)
      Report({{"minor", minor}, {"name", name.data()}});
  }
  Report({{"done", true}});
  return 0;
}

int Run(const std::vector<std::string>& arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_dumps{};
  setrlimit(RLIMIT_CORE, &no_core_dumps);

  void* const handle = dlopen(arguments.front().c_str(), RTLD_NOW);
  if (handle == nullptr) return GiveUp(dlerror());
  // All versions share one soname, but those without this function crash on MI300-class cards.
  if (dlsym(handle, "rsmi_dev_memory_partition_capabilities_get") == nullptr)
    return GiveUp("it is older than 6.4");
  const Library smi(handle);
  // By default its locks are in shared memory, where a killed helper would leave them taken.
  constexpr std::uint64_t kPrivateLocks = std::uint64_t{1} << 58;
  std::uint32_t count = 0;
  int status = smi.Call("rsmi_init", kPrivateLocks);
  if (status == 0) status = smi.Call("rsmi_num_monitor_devices", &count);
  if (status != 0) return GiveUp(fmt::format("it failed to start, with status {}", status));

  constexpr int kFirstMinorArgument = 3;
  const bool follows = arguments.size() > kFirstMinorArgument;
  const std::vector<std::string> wanted(
      follows ? arguments.begin() + kFirstMinorArgument : arguments.end(), arguments.end());
  Minors minors;
  Minors to_read;
  for (std::uint32_t device = 0; device < count; ++device) {
    std::uint32_t minor = 0;
    if (smi.Call("rsmi_dev_drm_render_minor_get", device, &minor) != 0) continue;
    const bool is_read = Contains(wanted, std::to_string(minor));
    if (is_read) to_read[device] = minor;
    if (!follows || is_read || Contains(wanted, fmt::format("events:{}", minor)))
      minors[device] = minor;
  }
  if (!follows) return Name(smi, minors);
  Follow(smi, minors, to_read, std::chrono::seconds(ParseNumber<int>(arguments[1]).value_or(1)),
         arguments[2] == "listen");
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) { return argc < 2 ? 2 : amvgpu::Run({argv + 1, argv + argc}); }
