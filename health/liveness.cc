#include "health/liveness.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {

void Liveness::RecordScan(const std::vector<Gpu>& found) {
  std::vector<Gpu> gpus = found;
  missing_.clear();
  for (const Gpu& known : gpus_) {
    if (FindBy(found, &Gpu::address, known.address) != nullptr) continue;
    gpus.push_back(known);
    missing_.insert(known.id);
    probes_.erase(known.id);
  }
  std::stable_sort(gpus.begin(), gpus.end(),
                   [](const Gpu& a, const Gpu& b) { return a.address < b.address; });
  gpus_ = std::move(gpus);
  std::erase_if(probes_,
                [&](const auto& entry) { return FindBy(gpus_, &Gpu::id, entry.first) == nullptr; });
}

void Liveness::RecordProbe(const std::string& id, const Status& result) {
  if (missing_.contains(id) || result.code() == StatusCode::kResourceExhausted) return;
  Probes& probes = probes_[id];
  probes.ever_passed = probes.ever_passed || result.ok();
  probes.failures_in_a_row = result.ok() ? 0 : probes.failures_in_a_row + 1;
  probes.last_failure = Message(result);
}

std::string Liveness::ProbeFault(const std::string& address) const {
  for (const Gpu& gpu : gpus_) {
    const Probes* const probes = gpu.address == address ? Find(probes_, gpu.id) : nullptr;
    if (probes != nullptr &&
        probes->failures_in_a_row > (probes->ever_passed ? kFailuresToTolerate : 0)) {
      return probes->last_failure;
    }
  }
  return "";
}

bool Liveness::FailedLastProbe(const std::string& address) const {
  return std::ranges::any_of(gpus_, [&](const Gpu& gpu) {
    const Probes* const probes = gpu.address == address ? Find(probes_, gpu.id) : nullptr;
    return probes != nullptr && probes->failures_in_a_row > 0;
  });
}

CardHealth Liveness::HealthOf(const std::string& address) const {
  const Gpu* const first = FindBy(gpus_, &Gpu::address, address);
  if (first != nullptr && missing_.contains(first->id))
    return {.fault = "the driver no longer lists it", .missing = true};
  return {ProbeFault(address)};
}

std::vector<Verdict> Liveness::Verdicts() const {
  std::vector<Verdict> verdicts;
  verdicts.reserve(gpus_.size());
  for (const Gpu& gpu : gpus_) {
    std::string fault = HealthOf(gpu.address).fault;
    if (fault.empty() && gpu.memory == Bytes{}) fault = "the driver does not state its memory size";
    verdicts.push_back({gpu, fault});
  }
  return verdicts;
}

}  // namespace amvgpu
