#include "sim/supervisor/served_files.h"

#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fmt/format.h>
#include <fuse.h>
#include <sys/mount.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "sim/machine/pci_device.h"
#include "sim/machine/sysfs.h"
#include "sim/supervisor/permissions.h"

namespace amvgpu::sim {
namespace {

struct Context {
  Machine& machine;
  Driver& driver;
};

Context& Mounted() { return *static_cast<Context*>(FuseMount::Context()); }

// "/NAME-ADDRESS".
struct File {
  explicit File(const std::string& path)
      : card(Mounted().machine.FindCard(path.substr(path.find('-') + 1))),
        name(path.substr(1, path.find('-') - 1)) {}

  bool is_compute() const { return name == "current_compute_partition"; }
  bool is_mode() const { return is_compute() || name == "current_memory_partition"; }
  bool is_power_setting() const { return name == "control" || name == "autosuspend_delay_ms"; }
  bool is_sensor() const { return !is_mode() && !is_power_setting(); }

  bool IsWritable() const {
    if (!is_mode()) return is_power_setting();
    return !card->model->is_virtual_function() &&
           (is_compute() || !Mounted().machine.kernel.is_old);
  }

  Card* card;
  std::string name;
};

// Newer kernels count only the processes whose device cgroup allows the card.
bool IsBusy(const Card& card) {
  const Machine& machine = Mounted().machine;
  for (const pid_t process : Mounted().driver.Processes()) {
    for (const Gpu& gpu : machine.gpus) {
      if (gpu.card != &card || gpu.retired) continue;
      const Fd node(
          open(fmt::format("/dev/dri/renderD{}", gpu.render_minor).c_str(), O_PATH | O_CLOEXEC));
      if (machine.kernel.is_old || WhyMayNotOpen(process, node) != EPERM) return true;
    }
  }
  return false;
}

int SetMode(const File& file, std::string mode) {
  for (char& c : mode) c = static_cast<char>(std::toupper(c));
  Card& card = *file.card;
  if (card.faults.resetting) return -EPERM;
  const std::vector<std::string> modes =
      file.is_compute() ? ComputeModesOf(card) : MemoryModesOf(card);
  if (std::find(modes.begin(), modes.end(), mode) == modes.end()) return -EINVAL;
  if (mode == (file.is_compute() ? card.compute_mode : card.memory_mode)) return 0;
  Machine& machine = Mounted().machine;
  if (!file.is_compute()) {
    for (Card& other : machine.cards) {
      if (other.model == card.model) other.next_memory_mode = mode;  // the whole hive
    }
    return 0;
  }
  if (IsBusy(card)) return -EBUSY;
  machine.Divide(card, mode);
  PublishPciDevice(card, machine.kernel);
  PublishTopology(machine);
  return 0;
}

int SetPower(const File& file, const std::string& value) {
  Power& power = file.card->power;
  if (file.name == "control") {
    if (value != "on" && value != "auto") return -EINVAL;
    power.may_sleep = value == "auto";
  } else {
    int delay = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), delay);
    if (error != std::errc() || *end != '\0') return -EINVAL;
    power.delay = std::chrono::milliseconds(delay);
  }
  if (!power.may_sleep || power.delay.count() < 0) power.Use();
  PublishPower(*file.card);
  return 0;
}

int GetAttributes(const char* path, struct stat* status, fuse_file_info* /*file*/) {
  *status = {};
  status->st_nlink = 1;
  status->st_size = 4096;  // at 0, some programs read nothing
  status->st_mode = S_IFDIR | 0755;
  if (path == std::string("/")) return 0;
  const File file(path);
  if (file.card == nullptr) return -ENOENT;
  status->st_mode = S_IFREG | (file.IsWritable() ? 0644 : 0444);
  return 0;
}

int Read(const char* path, char* into, size_t size, off_t offset, fuse_file_info* /*file*/) {
  const File file(path);
  if (file.is_mode() && file.card->faults.resetting) return -EPERM;
  if (file.is_sensor() && offset == 0) {
    if (Mounted().machine.kernel.is_old) Wake(*file.card);
    if (file.card->power.asleep) return -EBUSY;
  }
  const std::string text = ReadServedFile(path);
  return offset < std::ssize(text) ? static_cast<int>(text.copy(into, size, offset)) : 0;
}

int Write(const char* path, const char* from, size_t size, off_t /*offset*/,
          fuse_file_info* /*file*/) {
  const File file(path);
  if (!file.IsWritable()) return -EACCES;
  std::string value(from, size);
  std::erase(value, '\n');
  const int result = file.is_mode() ? SetMode(file, value) : SetPower(file, value);
  return result < 0 ? result : static_cast<int>(size);
}

}  // namespace

std::unique_ptr<FuseMount> MountServedFiles(Machine& machine, Driver& driver) {
  static Context context{machine, driver};
  if (access(kServedFolder, F_OK) != 0) return nullptr;  // no card has such files
  try {
    return std::make_unique<FuseMount>(
        kServedFolder, fuse_operations{.getattr = GetAttributes, .read = Read, .write = Write},
        &context);
  } catch (const std::system_error&) {
    Check(mount(kServedFolder, kServedFolder, nullptr, MS_BIND, nullptr), "cover the served files");
    Check(mount(nullptr, kServedFolder, nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID,
                nullptr),
          "protect the served files");
    return nullptr;
  }
}

}  // namespace amvgpu::sim
