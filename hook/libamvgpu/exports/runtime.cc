// What the ROCm runtime learns about the slice's CUs.
#include "hook/libamvgpu/exports/export.h"
#include "hook/libamvgpu/process.h"
#include "hook/libamvgpu/system/text.h"

namespace amvgpu::hook {

char* Getenv(const char* name) EXPORT_AS("getenv");
int GetAgentInfo(std::uint64_t agent, int attribute, void* value) EXPORT_AS("hsa_agent_get_info");

namespace {

constinit NextSymbol<char*(const char*)> next_getenv{"getenv"};

// From the HSA runtime's interface.
constexpr int kCooperativeCuCount = 0xA014;
constexpr int kKfdGpuId = 0xA112;
constexpr int kNotInitialized = 0x100B;

// After a resize the plugin's value is out of date, and only its copy tells it from a user's own.
bool IsPluginsMask(std::string_view value, const Process& process) {
  const char* const initial = EnvironmentVariable(kInitialMaskVariable);
  return (initial != nullptr && value == initial) || RepeatsMasks(value, process.slices);
}

int CountCus(Process& process, int gpu) {
  const Locked locked(process.masks_mutex);
  return process.slices.list[gpu].cus.Count();
}

}  // namespace

// The plugin's HSA_CU_MASK numbers all of the container's GPUs, but the runtime numbers only those
// that a launcher has left visible, and would apply one GPU's mask to another. The hook masks every
// queue itself, so the runtime need not see the variable. It reads it after it has found the GPUs.
char* Getenv(const char* name) {
  auto* const next = next_getenv.get();  // null while the loader has yet to relocate the hook
  char* const value = next == nullptr ? nullptr : next(name);
  const Process* const process = value == nullptr ? nullptr : Process::IfStarted();
  const bool hides = process != nullptr && process->slices.others_forbidden &&
                     std::string_view(name) == "HSA_CU_MASK" && IsPluginsMask(value, *process);
  return hides ? nullptr : value;
}

// HIP takes multiProcessorCount, and so the largest cooperative grid, from this attribute. The
// topology in sysfs must keep the real count: the driver checks the size of a save area against it.
int GetAgentInfo(std::uint64_t agent, int attribute, void* value) {
  // A process may have several copies of the runtime, such as the image's and a Python wheel's.
  int (*next)(std::uint64_t, int, void*) = nullptr;
  int result = kNotInitialized;
  for (int copy = 0; result == kNotInitialized; ++copy) {
    next = reinterpret_cast<decltype(next)>(FindDefinition("hsa_agent_get_info", copy));
    if (next == nullptr) return kNotInitialized;
    result = next(agent, attribute, value);
  }
  Process* const process = Process::IfStarted();
  if (result != 0 || attribute != kCooperativeCuCount || process == nullptr) return result;
  std::uint32_t gpu_id = 0;
  const int gpu = next(agent, kKfdGpuId, &gpu_id) == 0 ? process->FindGpu(gpu_id) : -1;
  const int in_slice = gpu < 0 ? 0 : CountCus(*process, gpu);
  if (in_slice == 0) return result;
  auto& count = *static_cast<int*>(value);
  // With HSA_COOP_CU_COUNT=1 the runtime's count can be 0.
  if (count == 0 || in_slice < count) count = in_slice;
  return result;
}

}  // namespace amvgpu::hook
