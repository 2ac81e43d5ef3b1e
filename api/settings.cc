#include "api/settings.h"

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

template <typename Integer>
SettingFlag Number(const char* name, Integer& target, int least, int most, const char* help) {
  const auto set = [&target, least, most](const std::string& text) -> Status {
    ASSIGN_OR_RETURN(target, ParseWholeNumber(text, least, most));
    return OkStatus();
  };
  return {name, fmt::format("{}..{}", least, most), std::to_string(target), help, set};
}

SettingFlag Name(const char* name, std::string& target, const char* help) {
  return {name, "NAME", target, help, [&target](const std::string& text) {
            target = text;
            return text.empty() ? Invalid("it must not be empty") : OkStatus();
          }};
}

// A pod's annotation may hold unknown words, as in HAMi. An operator's default may not.
SettingFlag Policy(const char* name, std::string& target, const std::vector<std::string>& words,
                   size_t most) {
  const auto set = [&target, words, most](const std::string& text) {
    const std::vector<std::string> given = SplitList(ToLower(text));
    bool known = !given.empty() && given.size() <= most;
    for (const std::string& word : given) known = known && Contains(words, word);
    if (!known) return Invalid("{} is not one of {}", Quote(text), Join(words, ", "));
    target = text;
    return OkStatus();
  };
  return {name, Join(words, "|"), target, "For pods that name none", set};
}

}  // namespace

std::vector<SettingFlag> FlagsOf(Settings& settings) {
  return {
      Name("scheduler-name", settings.scheduler_name, "The profile of our kube-scheduler"),
      {"accept-scheduler-names", "LIST", Join(settings.accepted_scheduler_names, ","),
       "GPU pods that name one of these schedulers get ours",
       [&settings](const std::string& text) {
         settings.accepted_scheduler_names = SplitList(text);
         return OkStatus();
       }},
      Name("own-namespace", settings.own_namespace, "Where amvgpu is installed"),
      Name("zone-label", settings.zone_label, "The node label whose values are Projects' zones"),
      Policy("node-scheduler-policy", settings.placement.node_policy, {"binpack", "spread"}, 1),
      Policy("gpu-scheduler-policy", settings.placement.card_policy,
             {"spread", "binpack", "numa", "mutex", "topology-aware"}, 5),
      {.name = "compute-sharing",
       .help = "Slices that give only memory share a card's CUs",
       .on = &settings.placement.compute_sharing},
      {"resource-naming-strategy", "single|mixed", "single",
       "With mixed, partitions are asked for as amd.com/cpx_nps4 and so on",
       [&settings](const std::string& text) {
         const std::string word = ToLower(Trim(text));
         settings.placement.mixed_naming = word == "mixed";
         return word == "mixed" || word == "single"
                    ? OkStatus()
                    : Invalid("{} is not one of single, mixed", Quote(text));
       }},
      Number("default-gpu", settings.default_cards, 1, kMaxDevicesPerContainer,
             "amd.com/gpu for a container that gives only a size"),
      Number("default-mem", settings.default_memory.count, 0, kMaxMiB,
             "amd.com/gpumem if omitted; 0 is the whole card"),
      Number("default-cores", settings.default_cores.count, 0, 100,
             "amd.com/gpucores if omitted; 0 is the whole card")};
}

}  // namespace amvgpu
