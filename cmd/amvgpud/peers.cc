#include "cmd/amvgpud/peers.h"

#include <algorithm>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

struct PeerFlag {
  std::string name;
  bool takes_value;
  std::string ours;                   // if it has another name here
  std::vector<std::string> harmless;  // with `refusal`: the values that are dropped all the same
  std::string refusal;
};

const std::vector<PeerFlag>& PeerFlags() {
  static const std::vector<PeerFlag> flags = {
      {"v", true},
      {"stderrthreshold", true},
      {"logtostderr", false},
      {"alsologtostderr", false},
      {"ctr_path", true},
      {"containerd_socket", true},  // the watch needs no runtime
      {"metrics_bind_address", true, "--probe-address"},
      {"drm_root", true, "", {"/sys/class/drm"}, "give the root of sysfs with --sysfs-root"},
      {"device_memory_scaling",
       true,
       "",
       {"1", "1.0"},
       "amvgpu never overcommits memory; to offer less, use --reserved-memory"},
      {"report_node_capacity",
       false,
       "",
       {"false"},
       "only amd.com/gpu is a node resource; `kubectl amvgpu gpus` and /metrics show the rest"}};
  return flags;
}

}  // namespace

StatusOr<std::vector<std::string>> TranslatePeerFlags(const std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments[0].starts_with('-') &&
      !Contains(std::array{"-h", "--help", "--version"}, arguments[0]))
    return Invalid(
        "a command comes first. In place of HAMi's plugin, begin with `plugin --mode=hami`; in "
        "place of ROCm's plugin and labeller, with `plugin --mode=exclusive`");
  if (arguments.empty() || arguments[0] != "plugin") return arguments;

  std::vector<std::string> words;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const size_t equals = word.find('=');
    std::string name = word.substr(0, equals);
    name.erase(0, name.find_first_not_of('-'));
    std::replace(name.begin(), name.end(), '-', '_');
    const PeerFlag* const flag =
        word.starts_with('-') ? FindBy(PeerFlags(), &PeerFlag::name, name) : nullptr;
    if (flag == nullptr) {
      words.push_back(word);
      continue;
    }
    const bool takes_next =
        equals == std::string::npos && flag->takes_value && i + 1 < arguments.size();
    const std::string value = takes_next                    ? arguments[++i]
                              : equals == std::string::npos ? "true"
                                                            : word.substr(equals + 1);
    if (!flag->refusal.empty() && !Contains(flag->harmless, value))
      return Invalid("-{}={} is not supported: {}", name, Quote(value), flag->refusal);
    if (!flag->ours.empty()) words.push_back(flag->ours + "=" + value);
  }
  return words;
}

}  // namespace amvgpu
