#include "hardware/survey.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/log.h"
#include "hardware/drm.h"
#include "hardware/products.h"
#include "hardware/smi.h"

namespace amvgpu {
namespace {

std::map<int, std::string> SmiNames(const std::string& library) {
  if (library.empty()) return {};
  auto names = AskSmiForNames("/proc/self/exe", library, After(std::chrono::seconds(10)));
  if (names.ok()) {
    log::Info("ROCm SMI names {} GPUs", names->size());
  } else {
    log::Info("doing without ROCm SMI: {}", Message(names.status()));
  }
  return std::move(names).value_or(std::map<int, std::string>());
}

}  // namespace

StatusOr<Discovery> SurveyGpus(const HardwareSources& sources) {
  ASSIGN_OR_RETURN(Discovery found, DiscoverGpus(sources.sysfs_root));
  // The libraries know only this machine, so they can say nothing of a tree copied from another.
  const std::string kfd = "/class/kfd/kfd/topology";
  if (found.gpus.empty() || !IsSameFile(sources.sysfs_root + kfd, "/sys" + kfd)) return found;

  const std::map<int, std::string> smi_names = SmiNames(sources.smi_library);
  const auto answers = RenderNodeProber(sources.dev_root, /*with_names=*/true).Probe(found.gpus);
  for (size_t i = 0; i < found.gpus.size(); ++i) {
    Gpu& gpu = found.gpus[i];
    if (const StatusOr<DrmFacts>& facts = answers[i]; facts.ok()) {
      gpu.is_apu = gpu.is_apu || facts->is_apu;
      gpu.is_virtual_function = gpu.is_virtual_function || facts->is_virtual_function;
      if (IsTellingName(facts->name)) gpu.name = ProductName(gpu, facts->name);
    }
    const std::string* const name = Find(smi_names, gpu.render_minor);
    if (name != nullptr && IsTellingName(*name)) gpu.name = ProductName(gpu, *name);
  }
  return found;
}

}  // namespace amvgpu
