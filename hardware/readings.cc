#include "hardware/readings.h"

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// The number in a line such as "ue: 3" or "Fatal Error: count:3, last_seqno:7".
std::optional<std::int64_t> CountIn(const std::string& text, const std::string& label) {
  for (const std::string& line : SplitList(text, '\n')) {
    if (line.starts_with(label + ":"))
      return ParseNumber<std::int64_t>(Trim(Split(Split(line, ',').front(), ':').back()));
  }
  return std::nullopt;
}

void AddSensors(const std::string& folder, Readings& readings) {
  const auto scaled = [](const std::string& path, double unit) -> std::optional<double> {
    const std::optional<std::int64_t> number = ReadNumber(path);
    return number ? std::optional(static_cast<double>(*number) / unit) : std::nullopt;
  };
  for (const char* name : {"/power1_input", "/power1_average"}) {
    if (!readings.watts) readings.watts = scaled(folder + name, 1e6);
  }
  if (!readings.temperatures.empty()) return;
  for (const char* name : {"/temp1", "/temp2", "/temp3"}) {
    const std::string stem = folder + name;
    const std::optional<std::string> label = ReadValue(stem + "_label");
    const std::optional<double> celsius = label ? scaled(stem + "_input", 1e3) : std::nullopt;
    if (label && celsius) readings.temperatures[*label] = {*celsius, scaled(stem + "_crit", 1e3)};
  }
}

// Lines such as "0x00000001 : 0x00001000 : R".
std::optional<Readings::BadPages> ReadBadPages(const std::string& path) {
  const std::optional<std::string> text = ReadValue(path);
  if (!text) return std::nullopt;
  Readings::BadPages pages;
  for (const std::string& line : SplitList(*text, '\n')) {
    if (line.ends_with(": R")) ++pages.retired;
    if (line.ends_with(": P")) ++pages.pending;
    if (line.ends_with(": F")) ++pages.failed;
  }
  return pages;
}

void AddErrors(const ReadingFiles& files, Readings& readings) {
  constexpr std::string_view kCounter = "_err_count";
  for (const std::string& name : files.ras) {
    const std::string path = fmt::format("{}/ras/{}", files.folder, name);
    if (name == "event_state")
      readings.fatal_errors = CountIn(ReadValue(path).value_or(""), "Fatal Error");
    if (name == "gpu_vram_bad_pages" && !readings.bad_pages)
      readings.bad_pages = ReadBadPages(path);
    if (!name.ends_with(kCounter)) continue;
    const std::string block = name.substr(0, name.size() - kCounter.size());
    if (readings.errors.contains(block) && block != "umc") continue;  // only sysfs has umc's "de"
    const std::string text = ReadValue(path).value_or("");
    if (const auto uncorrectable = CountIn(text, "ue"))
      readings.errors[block] = {*uncorrectable, CountIn(text, "ce").value_or(0),
                                CountIn(text, "de")};
  }
}

}  // namespace

ReadingFiles ListReadingFiles(const std::string& folder) {
  return {folder, ListFolder(folder + "/hwmon"), ListFolder(folder + "/ras")};
}

Readings CompleteFromSysfs(Readings known, const ReadingFiles& files) {
  const std::string& folder = files.folder;
  if (!known.used_bytes) known.used_bytes = ReadNumber(folder + "/mem_info_vram_used");
  if (!known.busy_percent) known.busy_percent = ReadNumber(folder + "/gpu_busy_percent");
  if (!known.watts || known.temperatures.empty()) {
    for (const std::string& name : files.hwmon)
      AddSensors(fmt::format("{}/hwmon/{}", folder, name), known);
  }
  AddErrors(files, known);
  return known;
}

Readings ReadWhileAsleep(Readings last, const std::string& folder) {
  last.used_bytes = ReadNumber(folder + "/mem_info_vram_used");  // the driver's own count
  last.busy_percent = 0;
  last.watts.reset();
  last.temperatures.clear();
  return last;
}

}  // namespace amvgpu
