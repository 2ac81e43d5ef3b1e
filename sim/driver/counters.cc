#include "sim/driver/counters.h"

#include <fmt/core.h>

#include "sim/driver/kfd.h"
#include "sim/machine/sysfs.h"

namespace amvgpu::sim {
namespace {

// Each buffer once. KFD's buffers join the VM of the DRM file that their process has acquired when
// they are first mapped on its GPU.
std::set<const Buffer*> BuffersInVm(const OpenFile& file, const ProcessMap& processes,
                                    std::set<const Buffer*>& through_kfd) {
  for (const auto& [key, process] : processes) {
    for (const auto& [gpu_id, vm] : process->vms) {
      if (vm.file != file.backing.id()) continue;
      for (const auto& [number, handle] : process->buffers.entries()) {
        if (handle.mapped_on.contains(gpu_id)) through_kfd.insert(handle.buffer.get());
      }
    }
  }
  std::set<const Buffer*> all = through_kfd;
  for (const auto& [handle, buffer] : file.gem.entries()) all.insert(buffer.get());
  return all;
}

// A buffer counts in `total` and `shared` where it would like to be, and in `resident` where it is.
struct Tally {
  std::uint64_t total = 0;
  std::uint64_t shared = 0;
  std::uint64_t resident = 0;
};

struct Usage {
  Tally vram;
  Tally gtt;
};

// Another card's buffer counts as GTT, unless KFD has mapped it within one hive.
Usage UsageOf(const OpenFile& file, const ProcessMap& processes) {
  const Card& card = *file.gpu->card;
  std::set<const Buffer*> through_kfd;
  Usage usage;
  for (const Buffer* buffer : BuffersInVm(file, processes, through_kfd)) {
    if (buffer->kind.place == Buffer::Place::kOther) continue;
    const bool in_hive = buffer->gpu.card->model == card.model && card.model->has_xgmi();
    const bool direct = buffer->gpu.card == &card || (in_hive && through_kfd.contains(buffer));
    Tally& preferred = direct && buffer->kind.prefers_vram ? usage.vram : usage.gtt;
    preferred.total += buffer->size;
    if (buffer->dma_buf) preferred.shared += buffer->size;
    (direct && buffer->in_vram() ? usage.vram : usage.gtt).resident += buffer->size;
  }
  return usage;
}

// In the largest unit that divides the size.
std::string WithUnit(std::uint64_t bytes) {
  if (bytes == 0) return "0";
  return bytes % (1 << 20) == 0 ? fmt::format("{} MiB", bytes >> 20)
                                : fmt::format("{} KiB", bytes >> 10);
}

std::string Lines(const char* region, const Tally& tally) {
  return fmt::format(
      "drm-total-{0}:\t{1}\ndrm-shared-{0}:\t{2}\ndrm-resident-{0}:\t{3}\ndrm-purgeable-{0}:\t0\n",
      region, WithUnit(tally.total), WithUnit(tally.shared), WithUnit(tally.resident));
}

}  // namespace

std::string CountersFolder(const Process& process) {
  const std::string primary = fmt::format("{}/proc/{}", kKfdFolder, process.pid);
  return process.context == Process::kPrimary
             ? primary
             : fmt::format("{}/context_{}", primary, process.context);
}

void PublishCounters(Machine& machine, Process& process) {
  const auto publish = [&](const std::string& name, std::uint64_t value) {
    const auto [known, is_new] = process.published.try_emplace(name, value);
    if (std::exchange(known->second, value) != value || is_new)
      WriteValue(CountersFolder(process) + "/" + name, value);
  };
  std::map<const Gpu*, int> occupied = OccupiedCus(process);
  for (const Gpu& gpu : machine.gpus) {
    if (!process.keeps_awake.contains(gpu.card) && !process.vram.contains(gpu.id)) continue;
    if (gpu.retired) continue;
    const auto used = process.vram.find(gpu.id);
    publish(fmt::format("vram_{}", gpu.id), used == process.vram.end() ? 0 : used->second);
    if (!machine.kernel.is_old || !gpu.card->model->has_cu_pairs())
      publish(fmt::format("stats_{}/cu_occupancy", gpu.id), occupied[&gpu]);
  }
}

std::string DescribeClient(const Kernel& kernel, const OpenFile& file,
                           const ProcessMap& processes) {
  const auto [vram, gtt] = UsageOf(file, processes);
  std::string text =
      fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t{}\ndrm-pdev:\t{}\npasid:\t{}\n",
                  file.client_id, file.gpu->card->address(), 32768 + file.client_id);
  if (!kernel.is_old) text += Lines("cpu", {}) + Lines("gtt", gtt) + Lines("vram", vram);
  text +=
      fmt::format("drm-memory-vram:\t{} KiB\ndrm-memory-gtt: \t{} KiB\ndrm-memory-cpu: \t0 KiB\n",
                  vram.resident >> 10, gtt.resident >> 10);
  text += fmt::format("amd-requested-vram:\t{} KiB\namd-requested-gtt:\t{} KiB\n", vram.total >> 10,
                      gtt.total >> 10);
  if (kernel.is_old) text += fmt::format("drm-shared-vram:\t{} KiB\n", vram.shared >> 10);
  return text;
}

}  // namespace amvgpu::sim
