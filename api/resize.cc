#include "api/resize.h"

#include <algorithm>
#include <array>

#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/json.h"
#include "base/text.h"
#include "model/request.h"

namespace amvgpu {
namespace {

constexpr int kResizeVersion = 1;
// In the order of ResizeStatus::State.
constexpr std::array<std::string_view, 3> kResizeStates = {"Resizing", "Done", "Refused"};

StatusOr<WantedSize> ParseWantedSize(const json::value& fields) {
  if (AsObject(fields).empty()) return Invalid("give gpumem, gpucores or both");
  WantedSize size;
  for (const auto& [key, value] : AsObject(fields)) {
    const bool is_memory = key == "gpumem";
    if (!is_memory && key != "gpucores")
      return Invalid("{} is unknown; the keys are gpumem and gpucores", Quote(key));
    const StatusOr<int> number = ParseWholeNumber(AsText(value), 1, is_memory ? kMaxMiB : 100);
    RETURN_IF_ERROR(
        WithContext(number.status(), is_memory ? "gpumem, in MiB" : "gpucores, in percent"));
    if (is_memory) size.memory = MiB{*number};
    if (!is_memory) size.cores = Percent{*number};
  }
  return size;
}

json::object EncodeByContainer(const std::map<std::string, StringMap>& containers) {
  json::object object;
  for (const auto& [name, values] : containers) {
    json::object& entry = object[name].emplace_object();
    for (const auto& [key, value] : values) entry[key] = value;
  }
  return object;
}

std::map<std::string, StringMap> DecodeByContainer(const json::value& object) {
  std::map<std::string, StringMap> containers;
  for (const auto& [name, values] : AsObject(object)) {
    StringMap& entry = containers[name];
    for (const auto& [key, value] : AsObject(values)) entry[key] = AsText(value);
  }
  return containers;
}

json::object EncodePodSize(const PodSize& size) {
  return {{"limits", EncodeByContainer(size.limits)}, {"allocated", size.booking}};
}

PodSize DecodePodSize(const json::value& object) {
  return {DecodeByContainer(At(object, {"limits"})), AsString(At(object, {"allocated"}))};
}

// Null if it is absent, malformed or of another version.
json::value ReadResizeAnnotation(const Pod& pod, const char* key) {
  const std::string* const text = Find(pod.annotations, key);
  if (text == nullptr) return nullptr;
  json::value object = ParseJson(*text).value_or(json::value());
  return At(object, {"version"}) == kResizeVersion ? object : json::value();
}

}  // namespace

bool IsResizable(const Container& container) {
  return WantsDevices(container) && container.role != Role::kInit;
}

StatusOr<WantedSizes> ParseWantedSizes(const std::string& text) {
  constexpr size_t kLongest = 16 << 10;
  if (text.size() > kLongest)
    return Invalid("{} is longer than 16 KiB; name only the containers to resize", names::kResize);
  const json::value object = ParseJson(text).value_or(json::value());
  if (!object.is_object())
    return Invalid(R"({} must look like {{"main": {{"gpumem": 32768, "gpucores": 50}}}}, not {})",
                   names::kResize, Quote(text));
  WantedSizes sizes;
  for (const auto& [name, fields] : object.get_object()) {
    const StatusOr<WantedSize> size = ParseWantedSize(fields);
    RETURN_IF_ERROR(
        WithContext(size.status(), fmt::format("{}: container {}", names::kResize, Quote(name))));
    sizes[name] = *size;
  }
  return sizes;
}

std::string EncodeWantedSizes(const WantedSizes& sizes) {
  json::object object;
  for (const auto& [name, size] : sizes) {
    json::object& fields = object[name].emplace_object();
    if (size.memory) fields["gpumem"] = size.memory->count;
    if (size.cores) fields["gpucores"] = size.cores->count;
  }
  return ToText(object);
}

std::string ResizeRequestOf(const Pod& pod) {
  const std::string& text = ValueOf(pod.annotations, names::kResize);
  return Trim(text).empty() ? ""
                            : Fingerprint(text + "\n" + ValueOf(pod.annotations, names::kResizeId));
}

PodSize SizeOf(const Pod& pod) {
  PodSize size{.booking = ValueOf(pod.annotations, names::kAllocated)};
  for (const Container& container : pod.containers) {
    if (container.request || !container.limits.contains(names::kGpu)) continue;
    StringMap& limits = size.limits[container.name];
    for (const char* name : names::kSizes) {
      if (const std::string* const value = Find(container.limits, name)) limits[name] = *value;
    }
  }
  return size;
}

void SetSize(Pod& pod, const PodSize& size) {
  if (size.booking.empty()) return;
  pod.annotations[names::kAllocated] = size.booking;
  for (Container& container : pod.containers) {
    const StringMap* const limits = Find(size.limits, container.name);
    if (limits == nullptr || container.request) continue;
    for (const char* name : names::kSizes) {
      container.limits.erase(name);
      if (const std::string* const value = Find(*limits, name)) container.limits[name] = *value;
    }
  }
}

std::string EncodeResizeStatus(const ResizeStatus& status) {
  json::object object = {{"version", kResizeVersion},
                         {"revision", status.revision},
                         {"request", status.request},
                         {"state", kResizeStates.at(static_cast<size_t>(status.state))}};
  if (!status.message.empty()) object["message"] = status.message;
  object["booked"] = EncodePodSize(status.booked);
  if (status.is_resizing()) {
    object["from"] = EncodePodSize(status.from);
    object["to"] = EncodePodSize(status.to);
  }
  return ToText(object);
}

std::optional<ResizeStatus> ReadResizeStatus(const Pod& pod) {
  const json::value object = ReadResizeAnnotation(pod, names::kResizeStatus);
  const auto* const state = std::ranges::find(kResizeStates, AsString(At(object, {"state"})));
  if (state == kResizeStates.end()) return std::nullopt;
  return ResizeStatus{.revision = AsInteger(At(object, {"revision"})).value_or(0),
                      .request = AsString(At(object, {"request"})),
                      .state = static_cast<ResizeStatus::State>(state - kResizeStates.begin()),
                      .message = AsString(At(object, {"message"})),
                      .booked = DecodePodSize(At(object, {"booked"})),
                      .from = DecodePodSize(At(object, {"from"})),
                      .to = DecodePodSize(At(object, {"to"}))};
}

std::string EncodeResizeReport(const ResizeReport& report) {
  json::object object = {{"version", kResizeVersion}, {"revision", report.revision}};
  if (!report.refusal.empty()) object["refusal"] = report.refusal;
  object["cus"] = EncodeByContainer(report.cus);
  return ToText(object);
}

ResizeReport ReadResizeReport(const Pod& pod) {
  const json::value object = ReadResizeAnnotation(pod, names::kResizeApplied);
  return {AsInteger(At(object, {"revision"})).value_or(0), AsString(At(object, {"refusal"})),
          DecodeByContainer(At(object, {"cus"}))};
}

bool ApplyBookedSize(Pod& pod) {
  const std::optional<ResizeStatus> status = ReadResizeStatus(pod);
  if (pod.node.empty() || !status) return false;
  const PodSize before = SizeOf(pod);
  SetSize(pod, status->booked);
  return SizeOf(pod).limits != before.limits;
}

void ApplySizeInEffect(Pod& pod) {
  const std::optional<ResizeStatus> status = ReadResizeStatus(pod);
  if (!status) return;
  const ResizeReport report = ReadResizeReport(pod);
  const bool is_applied = report.revision == status->revision && report.refusal.empty();
  SetSize(pod, !status->is_resizing() ? status->booked : is_applied ? status->to : status->from);
}

std::optional<MiB> ReadBurstLimit(const Pod& pod) {
  const auto limit = ParseNumber<std::uint32_t>(ValueOf(pod.annotations, names::kBurstLimit));
  return limit ? std::optional(MiB{*limit}) : std::nullopt;
}

}  // namespace amvgpu
