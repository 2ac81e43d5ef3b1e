#include "hook/libamvgpu/config/slices.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <cerrno>

#include "hook/libamvgpu/system/calls.h"
#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

// Takes the line "live length=N sum=N" from the front of `text`, if it is there.
bool TakeLiveLine(std::string_view& text, std::uint64_t& length, std::uint64_t& sum) {
  std::string_view rest = text;
  if (!TakePrefix(rest, "live length=") || !TakeNumber(rest, length) ||
      !TakePrefix(rest, " sum=") || !TakeNumber(rest, sum) || !TakePrefix(rest, "\n"))
    return false;
  text = rest;
  return true;
}

bool ParseField(std::string_view field, Slice& slice) {
  if (TakePrefix(field, "id=")) return ParseNumber(field, slice.gpu_id);
  if (TakePrefix(field, "render=")) return ParseNumber(field, slice.render_minor);
  if (TakePrefix(field, "memory=")) return ParseNumber(field, slice.memory);
  if (TakePrefix(field, "total=")) return ParseNumber(field, slice.total);
  if (TakePrefix(field, "cus=")) return slice.cus.AddList(field);
  if (TakePrefix(field, "xccs="))
    return ParseNumber(field, slice.xccs) && slice.xccs <= CuMask::kBits;
  if (TakePrefix(field, "group=")) return ParseNumber(field, slice.group) && slice.group <= 2;
  if (field == "save-areas=vram") return slice.holds_save_areas = true;
  return field.empty();
}

bool ParseGpuLine(std::string_view line, Slice& slice) {
  if (!TakePrefix(line, "gpu ")) return false;
  while (!line.empty()) {
    if (!ParseField(TakeUntil(line, ' '), slice)) return false;
  }
  return slice.gpu_id != 0 && slice.render_minor != 0 && slice.memory != 0 &&
         slice.memory <= kLargestLimit;
}

// Named after the mount namespace, because containers can share /dev/shm.
Text DefaultLedgerPath() {
  struct stat mounts{};
  Syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/mnt", &mounts, 0);
  return Text("/dev/shm/amvgpu-", mounts.st_ino, ".ledger");
}

bool IsMountedReadOnly(const File& file) {
  struct statfs mount{};
  return Syscall(SYS_fstatfs, file.fd(), &mount) == 0 && (mount.f_flags & ST_RDONLY) != 0;
}

// The plugin writes its file again when it finds it cut short.
std::string_view ReadOnceWhole(const File& file, bool is_from_plugin, char* buffer) {
  constexpr int kLooks = 300;
  constexpr timespec kPause{.tv_nsec = 100'000'000};
  std::string_view text = file.Read(buffer, kLongestLimitsFile);
  if (is_from_plugin && !IsWhole(text)) text = file.Read(buffer, kLongestLimitsFile);  // a resize
  if (!is_from_plugin || IsWhole(text)) return text;
  Log(Level::kWarning,
      Text(kLimitsPath, " is cut short; waiting up to 30 s for amvgpu's plugin to restore it"));
  for (int look = 0; look < kLooks && !IsWhole(text); ++look) {
    Syscall(SYS_nanosleep, &kPause, 0);
    text = file.Read(buffer, kLongestLimitsFile);
  }
  return text;
}

bool ReadLimitsFile(const File& file, Slices& slices) {
  slices.is_from_plugin = IsMountedReadOnly(file);
  auto* const buffer = static_cast<char*>(MapPrivate(kLongestLimitsFile));
  const std::string_view text =
      buffer == nullptr ? "" : ReadOnceWhole(file, slices.is_from_plugin, buffer);
  const bool readable = !text.empty() && text.size() < kLongestLimitsFile;
  if (!readable) Log(Level::kError, Text(kLimitsPath, " is unreadable, empty or over 256 KiB"));
  const bool parsed = readable && ParseLimitsFile(text, slices);
  Unmap(buffer, kLongestLimitsFile);
  return parsed;
}

}  // namespace

bool CuMask::IsEmpty() const {
  for (const std::uint32_t word : words) {
    if (word != 0) return false;
  }
  return true;
}

int CuMask::Count() const {
  int count = 0;
  for (unsigned cu = 0; cu < kBits; ++cu) count += Has(cu) ? 1 : 0;
  return count;
}

bool CuMask::AddList(std::string_view list) {
  do {
    std::uint64_t first = 0;
    if (!TakeNumber(list, first)) return false;
    std::uint64_t last = first;
    if (TakePrefix(list, "-") && !TakeNumber(list, last)) return false;
    if (last < first || last >= kBits) return false;
    for (std::uint64_t cu = first; cu <= last; ++cu) Add(cu);
  } while (TakePrefix(list, ","));
  return list.empty();
}

std::uint64_t StatedLiveSum(std::string_view text) {
  std::uint64_t length = 0;
  std::uint64_t sum = 0;
  TakeUntil(text, '\n');
  return TakeLiveLine(text, length, sum) ? sum : 0;
}

bool IsWhole(std::string_view text) {
  std::uint64_t length = 0;
  std::uint64_t sum = 0;
  TakeUntil(text, '\n');
  if (!TakeLiveLine(text, length, sum)) return !text.empty() && text.back() == '\n';
  if (length > text.size()) return false;
  text.remove_suffix(text.size() - length);
  return LiveSum(text) == sum;
}

bool ParseLimitsFile(std::string_view text, Slices& slices) {
  slices.others_forbidden = true;
  TakePrefix(text, "\xef\xbb\xbf");
  const std::string_view version = Trim(TakeUntil(text, '\n'));
  if (version != kLimitsVersionLine && version != kLimitsVersion2Line) {
    Log(Level::kError, Text(kLimitsPath, " does not start with \"", kLimitsVersionLine, "\" or \"",
                            kLimitsVersion2Line, "\""));
    return false;
  }
  bool is_cut_short = false;
  if (std::uint64_t length = 0; TakeLiveLine(text, length, slices.live_sum)) {
    text = {text.data(), length < text.size() ? length : text.size()};
    is_cut_short = LiveSum(text) != slices.live_sum;
  }
  // A line that is cut short could have lost its mask.
  if (is_cut_short || (!text.empty() && text.back() != '\n')) {
    Log(Level::kError, Text(kLimitsPath, " is cut short: it must end with a line break"));
    return false;
  }
  while (!text.empty()) {
    const std::string_view line = Trim(TakeUntil(text, '\n'));
    if (line.empty()) continue;
    if (slices.count == kMaxGpus || !ParseGpuLine(line, slices.list[slices.count])) {
      Log(Level::kError,
          Text(kLimitsPath, " wants at most 64 lines like \"gpu id=N render=N memory=BYTES ",
               "[cus=LIST xccs=N]\", but has: ", line));
      return false;
    }
    ++slices.count;
  }
  return true;
}

bool RepeatsMasks(std::string_view variable, const Slices& slices) {
  while (!variable.empty()) {
    std::string_view set = TakeUntil(variable, ';');
    std::uint64_t gpu = 0;
    CuMask cus{};
    if (!ParseNumber(TakeUntil(set, ':'), gpu) || !cus.AddList(set)) return false;
    if (gpu >= static_cast<unsigned>(slices.count) || cus != slices.list[gpu].cus) return false;
  }
  return true;
}

bool LoadSlices(Slices& slices) {
  const File file(kLimitsPath, O_RDONLY);
  const bool has_file = file.fd() != -ENOENT && file.fd() != -ENOTDIR;
  const char* const named =
      has_file ? kLedgerPath : EnvironmentVariable("HIP_DEVICE_MEMORY_SHARED_CACHE");
  const Text fallback = named == nullptr || *named == '\0' ? DefaultLedgerPath() : Text();
  const std::string_view ledger = fallback.view().empty() ? named : fallback.view();
  ledger.copy(slices.ledger_path, sizeof slices.ledger_path - 1);
  return has_file ? ReadLimitsFile(file, slices) : ReadEnvironment(slices);
}

}  // namespace amvgpu::hook
