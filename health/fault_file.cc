#include "health/fault_file.h"

#include <cstdio>

#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/repairing_files.h"

namespace amvgpu {
namespace {

constexpr int kVersion = 1;

StatusOr<FaultRecords> Read(const std::string& path, std::optional<std::string_view> boot_id) {
  ASSIGN_OR_RETURN(const std::string text, ReadRegularFile(path));
  ASSIGN_OR_RETURN(const json::value file, ParseJson(text));
  if (At(file, {"version"}) != kVersion) return Invalid("its format version is not {}", kVersion);
  FaultRecords records;
  for (const auto& [card, object] : AsObject(At(file, {"cards"}))) {
    FaultRecord& record = records[card];
    record.fault = AsString(At(object, {"fault"}));
    for (const auto& [counter, value] : AsObject(At(object, {"accepted"})))
      record.accepted[counter] = AsInteger(value).value_or(0);
    if (boot_id && AsString(At(file, {"bootId"})) != *boot_id) record.ForgetCounters();
  }
  return records;
}

}  // namespace

FaultRecords LoadFaults(const std::string& path, const std::string& boot_id) {
  StatusOr<FaultRecords> records = Read(path, boot_id);
  if (!records.ok() && records.status().code() != StatusCode::kNotFound) {
    const std::string aside = path + ".unread";
    log::Warning("moving {} to {}: {}", path, aside, Message(records.status()));
    std::rename(path.c_str(), aside.c_str());
  }
  return std::move(records).value_or(FaultRecords());
}

Status SaveFaults(const std::string& path, const std::string& boot_id,
                  const FaultRecords& records) {
  json::object cards;
  for (const auto& [card, record] : records) {
    json::object accepted;
    for (const auto& [counter, value] : record.accepted) accepted[counter] = value;
    if (record != FaultRecord()) cards[card] = {{"fault", record.fault}, {"accepted", accepted}};
  }
  if (cards.empty() && !Exists(path)) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(FolderOf(path)));
  RETURN_IF_ERROR(EnsureFile(
      path, ToText({{"version", kVersion}, {"bootId", boot_id}, {"cards", cards}}) + "\n"));
  return SyncToDisk(path);
}

Status RestoreFaults(const std::string& path, const std::string& boot_id,
                     const FaultRecords& records) {
  return Read(path, boot_id).ok() ? OkStatus() : SaveFaults(path, boot_id, records);
}

bool HoldsFaultHistory(const FaultRecords& records) {
  for (const auto& [card, record] : records) {
    if (!record.fault.empty()) return true;
    for (const auto& [counter, count] : record.accepted) {
      if (count > 0) return true;
    }
  }
  return false;
}

bool HoldsFaultHistory(const std::string& path) {
  return HoldsFaultHistory(Read(path, std::nullopt).value_or(FaultRecords()));
}

}  // namespace amvgpu
