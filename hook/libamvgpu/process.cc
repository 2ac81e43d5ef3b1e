#include "hook/libamvgpu/process.h"

#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

Process* instance = nullptr;

bool OpenAccounts(Process& process) {
  // Under DRA nothing renews the plugin's ledger when its container restarts. Any other is the
  // user's own file.
  if (process.slices.is_from_plugin)
    SharedLedger::EmptyIfDamagedAndUnused(process.slices.ledger_path);
  bool attached = false;
  for (int gpu = 0; gpu < process.slices.count; ++gpu) {
    if (!process.HasMemoryLimit(gpu)) continue;
    attached = attached || process.ledger.Attach(process.slices.ledger_path);
    if (!attached) return false;
    const Slice& slice = process.slices.list[gpu];
    process.gpus[gpu].account = process.ledger.AccountOf(slice.gpu_id);
    if (process.gpus[gpu].account < 0) {
      Log(Level::kError, Text("the ledger ", process.slices.ledger_path, " is full of other GPUs"));
      return false;
    }
    Log(Level::kInfo, Text("GPU ", gpu, " is limited to ", slice.memory / kMiB, " MiB"));
  }
  return true;
}

void Configure(Process& process) {
  const Locked locked(process.mutex);
  if (process.state != Process::kNew) return;
  process.pid = Syscall(SYS_getpid);
  const bool ready = LoadSlices(process.slices) && OpenAccounts(process);
  if (!ready) Log(Level::kError, Text("the limits cannot be applied, so this process gets no GPU"));
  Store(process.state, ready ? Process::kReady : Process::kMisconfigured);
}

}  // namespace

[[gnu::hot]] Process* Process::Get() {
  if (Load(instance) == nullptr) {
    auto* const made = static_cast<Process*>(MapWipedOnFork(sizeof(Process)));
    if (!Replace(instance, nullptr, made)) Unmap(made, sizeof(Process));
  }
  Process* const process = Load(instance);
  if (process == nullptr) {
    Log(Level::kError, Text("cannot map the hook's state (Linux 4.14 or later is needed)"));
  } else if (Load(process->state) == kNew) {
    Configure(*process);
  }
  return process != nullptr && process->state == kReady ? process : nullptr;
}

[[gnu::hot]] Process* Process::IfStarted() {
  Process* const process = Load(instance);
  return process != nullptr && Load(process->state) == kReady ? process : nullptr;
}

[[gnu::hot]] int Process::FindGpu(std::uint64_t gpu_id) const {
  for (int gpu = 0; gpu < slices.count; ++gpu) {
    if (slices.list[gpu].gpu_id == gpu_id) return gpu;
  }
  return -1;
}

int Process::FindGpuOfDevice(std::string_view folder) const {
  for (int gpu = 0; gpu < slices.count; ++gpu) {
    if (PathExists(Text(folder, "/drm/renderD", slices.list[gpu].render_minor).c_str())) return gpu;
  }
  return -1;
}

}  // namespace amvgpu::hook
