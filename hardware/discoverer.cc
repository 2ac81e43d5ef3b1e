#include "hardware/discoverer.h"

#include "base/collections.h"
#include "base/files.h"
#include "base/log.h"
#include "hardware/products.h"
#include "hardware/smi/child.h"

namespace amvgpu {
namespace {

using Names = std::map<int, std::string>;  // by render minor

StatusOr<Names> AskSmiForNames(const std::string& library) {
  const Deadline deadline = After(kSmiPatience);
  ASSIGN_OR_RETURN(const std::unique_ptr<SmiChild> child, SmiChild::Start(library, {}));
  for (Names names;;) {
    ASSIGN_OR_RETURN(const json::value line, child->Next(deadline));
    const std::optional<std::int64_t> minor = AsInteger(At(line, {"minor"}));
    if (!minor) return names;
    names[static_cast<int>(*minor)] = AsString(At(line, {"name"}));
  }
}

Names SmiNames(const std::string& library) {
  if (library.empty()) return {};
  StatusOr<Names> names = AskSmiForNames(library);
  if (names.ok()) {
    log::Info("ROCm SMI names {} GPUs", names->size());
  } else {
    log::Info("doing without ROCm SMI: {}", Message(names.status()));
  }
  return std::move(names).value_or(Names());
}

}  // namespace

bool HardwareSources::AreThisMachines() const {
  const std::string kfd = "/class/kfd/kfd/topology";
  return IsSameFile(sysfs_root + kfd, "/sys" + kfd);
}

void Discoverer::AskLibraries(const std::vector<Gpu>& gpus) {
  std::optional<Names> names;
  std::vector<Gpu> unknown;
  for (const Gpu& gpu : gpus) {
    if (!drm_facts_.contains(gpu.address) && FindBy(unknown, &Gpu::address, gpu.address) == nullptr)
      unknown.push_back(gpu);
    if (smi_names_.contains(gpu.address)) continue;
    if (!names) names = SmiNames(sources_.smi_library);
    smi_names_[gpu.address] = (*names)[gpu.render_minor];
  }
  const std::vector<StatusOr<DrmFacts>> answers = prober_.Probe(unknown);
  for (size_t i = 0; i < unknown.size(); ++i) {
    if (const StatusOr<DrmFacts>& facts = answers[i]; facts.ok())
      drm_facts_[unknown[i].address] = *facts;
  }
}

StatusOr<Discovery> Discoverer::Discover() {
  StatusOr<Discovery> found = DiscoverGpus(sources_.sysfs_root);
  if (found.status().code() == StatusCode::kNotFound)
    drm_facts_.clear();  // a new driver brings new firmware
  if (!found.ok() || !sources_.AreThisMachines()) return found;
  AskLibraries(found->gpus);
  for (Gpu& gpu : found->gpus) {
    if (const DrmFacts* const facts = Find(drm_facts_, gpu.address)) {
      gpu.is_apu = gpu.is_apu || facts->is_apu;
      gpu.is_virtual_function = gpu.is_virtual_function || facts->is_virtual_function;
      gpu.family = facts->family;
      gpu.firmware = facts->firmware;
      if (IsTellingName(facts->name)) gpu.name = ProductName(gpu, facts->name);
    }
    if (const std::string& name = smi_names_[gpu.address]; IsTellingName(name))
      gpu.name = ProductName(gpu, name);
  }
  return found;
}

}  // namespace amvgpu
