#include "api/settings.h"

#include "base/collections.h"
#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kSettingsVersion = 1;

Flag NameFlag(const char* name, std::string& target, const char* help) {
  const auto parse = [](const std::string& text) -> StatusOr<std::string> {
    if (text.empty()) return Invalid("it must not be empty");
    return text;
  };
  return ParsedFlag(name, "NAME", target, parse, help, target);
}

Flag ListFlag(const char* name, std::vector<std::string>& target, const char* help) {
  const auto parse = [](const std::string& text) -> StatusOr<std::vector<std::string>> {
    return SplitList(text);
  };
  return ParsedFlag(name, "LIST", target, parse, help, Join(target, ","));
}

// A pod's annotation may hold unknown words, as in HAMi. An operator's default may not.
Flag PolicyFlag(const char* name, std::string& target, const std::vector<std::string>& words,
                size_t most) {
  const auto parse = [words, most](const std::string& text) -> StatusOr<std::string> {
    const std::vector<std::string> given = SplitList(ToLower(text));
    bool known = !given.empty() && given.size() <= most;
    for (const std::string& word : given) known = known && Contains(words, word);
    if (!known) return Invalid("{} is not one of {}", Quote(text), Join(words, ", "));
    return text;
  };
  return ParsedFlag(name, Join(words, "|"), target, parse, "For pods that name none", target);
}

// Each is GROUP/VERSION/KIND/RESOURCE. A kind that we read anyway may be given by its name alone.
Flag OwnerKindsFlag(std::vector<FurtherOwnerKind>& target) {
  const auto parse = [](const std::string& text) -> StatusOr<std::vector<FurtherOwnerKind>> {
    std::vector<FurtherOwnerKind> kinds;
    for (const std::string& item : SplitList(text)) {
      if (FindOwnerKind(item) != nullptr) continue;
      const std::vector<std::string> parts = SplitList(item, '/');
      const auto is_odd = [](unsigned char c) {
        return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '/';
      };
      if (parts.size() != 4 || FindIf(item, is_odd) != nullptr)
        return Invalid(
            "write {} as GROUP/VERSION/KIND/RESOURCE, such as "
            "argoproj.io/v1alpha1/Workflow/workflows",
            Quote(item));
      FurtherOwnerKind kind{parts[0] + "/" + parts[1], parts[2], parts[3]};
      if (FindOwnerKind(kind.Name()) == nullptr) kinds.push_back(std::move(kind));
    }
    return kinds;
  };
  std::vector<std::string> items;
  items.reserve(target.size());
  for (const auto& [api_version, kind, resource] : target)
    items.push_back(Join({api_version, kind, resource}, "/"));
  return ParsedFlag("owner-kinds", "LIST", target, parse,
                    "Further kinds of owner to read, each as GROUP/VERSION/KIND/RESOURCE",
                    Join(items, ","));
}

Settings SettingsFrom(const StringMap& values) {
  Settings settings;
  for (const Flag& flag : PlacementFlags(settings) + QuotaFlags(settings)) {
    if (const std::string* const value = Find(values, flag.name)) flag.Set(*value).IgnoreError();
  }
  return settings;
}

}  // namespace

Flag DeliveryFlag(Delivery& target) {
  return ChoiceFlag<Delivery>("delivery", target,
                              {{"device-plugin", Delivery::kDevicePlugin}, {"dra", Delivery::kDra}},
                              "How a new pod's slice reaches its container");
}

Flags PlacementFlags(Settings& settings) {
  return {
      DeliveryFlag(settings.delivery),
      NameFlag("scheduler-name", settings.scheduler_name, "The profile of our kube-scheduler"),
      ListFlag("accept-scheduler-names", settings.accepted_scheduler_names,
               "GPU pods that name one of these schedulers get ours"),
      NameFlag("own-namespace", settings.own_namespace, "Where amvgpu is installed"),
      NameFlag("zone-label", settings.zone_label,
               "The node label whose values are Projects' zones"),
      PolicyFlag("node-scheduler-policy", settings.placement.node_policy, {"binpack", "spread"}, 1),
      PolicyFlag("gpu-scheduler-policy", settings.placement.card_policy,
                 {"spread", "binpack", "numa", "mutex", "topology-aware"}, 5),
      SwitchFlag("compute-sharing", settings.placement.compute_sharing,
                 "Slices that give only memory share a card's CUs"),
      ChoiceFlag<bool>("resource-naming-strategy", settings.placement.mixed_naming,
                       {{"single", false}, {"mixed", true}},
                       "With mixed, partitions are asked for as amd.com/cpx_nps4 and so on"),
      NumberFlag("default-gpu", settings.default_cards, 1, kMaxDevicesPerContainer,
                 "amd.com/gpu for a container that gives only a size"),
      NumberFlag("default-mem", settings.default_memory.count, 0, kMaxMiB,
                 "amd.com/gpumem if omitted; 0 is the whole card"),
      NumberFlag("default-cores", settings.default_cores.count, 0, 100,
                 "amd.com/gpucores if omitted; 0 is the whole card")};
}

Flags SharingFlags(Settings& settings) {
  constexpr int kYear = 365 * 86'400;
  return {NumberFlag(
              "reserve-after", settings.reserve_after_seconds, 0, kYear,
              "Seconds for which smaller pods may pass a waiting one, before room is kept for it"),
          SwitchFlag("fair-sharing", settings.fair_sharing,
                     "Borrowers share idle room by their weights"),
          NumberFlag("fair-sharing-half-life", settings.half_life_seconds, 0, kYear,
                     "Seconds after which past use counts half; 0 counts only present use")};
}

Flags QuotaFlags(Settings& settings) {
  constexpr int kWeek = 7 * 86'400;
  return SharingFlags(settings) +
         Flags{
             OwnerKindsFlag(settings.owner_kinds),
             SwitchFlag("autoscaler", settings.autoscaler,
                        "Show waiting pods to a node autoscaler, as placeholder pods"),
             NumberFlag("autoscaler-card-memory", settings.imagined_card_memory.count, 1, kMaxMiB,
                        "MiB of a new node's card, where no node that exists shows its size"),
             SwitchFlag("kueue", settings.serves_kueue,
                        "Keep the quotas of Kueue's objects; leave it off if Kueue itself runs"),
             NumberFlag(
                 "group-timeout", settings.group_timeout_seconds, 0, kWeek,
                 "Seconds for all pods of an admitted job or pod group to start; 0 is no limit"),
             NumberFlag("longest-grace", settings.longest_grace_seconds, 1, kWeek,
                        "Seconds that a pod pre-empted for a quota may take to stop"),
             NumberFlag(
                 "vacancy-seconds", settings.vacancy_seconds, 0, 3600,
                 "How long the room of such a group's failed pod is kept for its replacement"),
             NumberFlag("hold-seconds", settings.hold_seconds, 1, 3600,
                        "How long room is kept for a pod that kube-scheduler does not take there")};
}

std::string EncodeSettings(Settings settings) {
  json::object values;
  for (const Flag& flag : PlacementFlags(settings) + QuotaFlags(settings))
    values[flag.name] = flag.value;
  return ToText({{"version", kSettingsVersion}, {"flags", std::move(values)}});
}

StatusOr<Settings> DecodeSettings(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value object, ParseJson(text));
  if (At(object, {"version"}) != kSettingsVersion)
    return Invalid("its format version is not {}", kSettingsVersion);
  StringMap values;
  for (const auto& [name, value] : AsObject(At(object, {"flags"}))) values[name] = AsText(value);
  return SettingsFrom(values);
}

Settings SettingsInArguments(const std::vector<std::string>& arguments) {
  StringMap values;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (argument.starts_with("--") && equals != std::string::npos)
      values[argument.substr(2, equals - 2)] = argument.substr(equals + 1);
  }
  return SettingsFrom(values);
}

}  // namespace amvgpu
