#include "daemon/allocation/grant.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kVersion = 1;
constexpr std::array<std::string_view, 3> kRoles = {"init", "sidecar", "app"};

json::object Encode(const DeviceGrant& card) {
  json::object object = {{"id", card.id},
                         {"memoryMiB", card.memory.count},
                         {"bookedCUs", card.booked.count},
                         {"cus", FormatCuList(card.cus)}};
  if (card.ceiling > MiB{}) object["ceilingMiB"] = card.ceiling.count;
  if (card.may_burst) object["mayBurst"] = true;
  if (card.burst > MiB{}) object["burstMiB"] = card.burst.count;
  if (card.burst_allowed > MiB{}) object["burstAllowedMiB"] = card.burst_allowed.count;
  if (card.kept_from_bursts > MiB{}) object["keptFromBurstsMiB"] = card.kept_from_bursts.count;
  if (card.trial_memory) object["trialMemoryMiB"] = card.trial_memory->count;
  if (card.trial_cus) object["trialCUs"] = FormatCuList(*card.trial_cus);
  return object;
}

json::object Encode(const ContainerGrant& container) {
  json::array cards;
  for (const DeviceGrant& card : container.cards) cards.push_back(Encode(card));
  json::object object = {{"name", container.name},
                         {"role", kRoles.at(static_cast<size_t>(container.role))},
                         {"whole", container.whole},
                         {"cards", cards}};
  if (container.preloads_hook) object["preloadsHook"] = true;
  return object;
}

StatusOr<DeviceGrant> DecodeCard(const json::value& object) {
  constexpr std::int64_t kMaxMiB = 1 << 30;
  DeviceGrant card{.id = AsString(At(object, {"id"})),
                   .memory = MiB{AsInteger(At(object, {"memoryMiB"})).value_or(0)},
                   .booked = Cus{AsInteger(At(object, {"bookedCUs"})).value_or(-1)}};
  if (card.id.empty() || card.memory <= MiB{} || card.memory > MiB{kMaxMiB} ||
      card.booked < Cus{} || card.booked > Cus{kMaxCus} || !At(object, {"cus"}).is_string()) {
    return Invalid("a card lacks its id or size");
  }
  ASSIGN_OR_RETURN(card.cus, ParseCuList(AsString(At(object, {"cus"}))));
  const auto size = [&](std::string_view key) {
    return MiB{std::clamp<std::int64_t>(AsInteger(At(object, {key})).value_or(0), 0, kMaxMiB)};
  };
  card.ceiling = size("ceilingMiB");
  card.may_burst = At(object, {"mayBurst"}) == true;
  card.burst = size("burstMiB");
  card.burst_allowed = std::min(size("burstAllowedMiB"), card.burst);
  card.kept_from_bursts = size("keptFromBurstsMiB");
  if (size("trialMemoryMiB") > MiB{}) card.trial_memory = size("trialMemoryMiB");
  if (const json::value& cus = At(object, {"trialCUs"}); cus.is_string()) {
    ASSIGN_OR_RETURN(card.trial_cus, ParseCuList(AsString(cus)));
  }
  return card;
}

StatusOr<ContainerGrant> DecodeContainer(const json::value& object) {
  const auto* const role = std::find(kRoles.begin(), kRoles.end(), AsString(At(object, {"role"})));
  ContainerGrant container{.name = AsString(At(object, {"name"})),
                           .whole = IsTrue(At(object, {"whole"})),
                           .preloads_hook = IsTrue(At(object, {"preloadsHook"}))};
  if (role == kRoles.end() || !IsSafeName(container.name))
    return Invalid("a container lacks its name or role");
  container.role = static_cast<Role>(role - kRoles.begin());
  for (const json::value& card : AsArray(At(object, {"cards"}))) {
    ASSIGN_OR_RETURN(container.cards.emplace_back(), DecodeCard(card));
  }
  return container;
}

}  // namespace

bool IsSafeName(std::string_view name) {
  const auto is_safe = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.'; };
  return !name.empty() && name.size() < 128 && name.front() != '.' &&
         std::all_of(name.begin(), name.end(), is_safe);
}

std::string EncodeGrant(const Grant& grant) {
  json::array containers;
  for (const ContainerGrant& container : grant.containers) containers.push_back(Encode(container));
  json::object object = {{"version", kVersion},
                         {"uid", grant.pod_uid},
                         {"namespace", grant.pod.ns},
                         {"name", grant.pod.name},
                         {"sequence", grant.sequence},
                         {"started", grant.started},
                         {"sharesCUs", grant.shares_cus},
                         {"placedHere", grant.placed_here},
                         {"hook", grant.hook},
                         {"containers", containers}};
  if (!grant.claim_id.empty()) object["claimID"] = grant.claim_id;
  if (grant.skips_preload_list) object["skipsPreloadList"] = true;
  if (grant.visible_devices_env) object["visibleDevicesEnv"] = *grant.visible_devices_env;
  if (grant.save_areas_in_vram) object["saveAreasInVRAM"] = true;
  if (grant.limits_version > 1) object["limitsVersion"] = grant.limits_version;
  if (grant.resize_revision > 0) object["resizeRevision"] = grant.resize_revision;
  if (!grant.resize_refusal.empty()) object["resizeRefusal"] = grant.resize_refusal;
  return ToText(object) + "\n";
}

StatusOr<Grant> DecodeGrant(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value object, ParseJson(text));
  if (At(object, {"version"}) != kVersion) return Invalid("its format version is not {}", kVersion);
  const auto field = [&](std::string_view key) { return AsString(At(object, {key})); };
  Grant grant{
      .pod_uid = field("uid"),
      .pod = {field("namespace"), field("name")},
      .sequence = AsInteger(At(object, {"sequence"})).value_or(0),
      .started = IsTrue(At(object, {"started"})),
      .shares_cus = IsTrue(At(object, {"sharesCUs"})),
      .placed_here = field("placedHere"),
      .hook = field("hook"),
      .claim_id = field("claimID"),
      .skips_preload_list = IsTrue(At(object, {"skipsPreloadList"})),
      .save_areas_in_vram = IsTrue(At(object, {"saveAreasInVRAM"})),
      .limits_version = static_cast<int>(AsInteger(At(object, {"limitsVersion"})).value_or(1)),
      .resize_revision = AsInteger(At(object, {"resizeRevision"})).value_or(0),
      .resize_refusal = field("resizeRefusal")};
  if (const json::value& is_on = At(object, {"visibleDevicesEnv"}); is_on.is_bool())
    grant.visible_devices_env = is_on.as_bool();
  for (const json::value& container : AsArray(At(object, {"containers"}))) {
    ASSIGN_OR_RETURN(grant.containers.emplace_back(), DecodeContainer(container));
  }
  if (!IsSafeName(grant.pod_uid) || !IsSafeName(grant.hook) || grant.containers.empty())
    return Invalid("it lacks its pod, hook or containers");
  if (!grant.claim_id.empty() && !IsSafeName(grant.claim_id))
    return Invalid("its claimID cannot be a file name");
  return grant;
}

}  // namespace amvgpu
