// What the plugin and the hook read on a node.
#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "cmd/amvgpud/config_file.h"
#include "daemon/allocation/grant.h"
#include "daemon/deviceplugin/records.h"
#include "hardware/discovery.h"
#include "hardware/readings.h"
#include "hook/libamvgpu/books/ledger.h"
#include "hook/libamvgpu/config/slices.h"
#include "model/cu_mask.h"
#include "tests/fuzz/targets.h"

namespace amvgpu::fuzz {
namespace {

// The input holds these files, with "|" between them.
Status TakeSysfs(std::string_view input) {
  const std::string node = "class/kfd/kfd/topology/nodes/1/";
  const std::string card = "devices/0000:01:00.0/";
  const std::vector<std::string> files = {node + "properties",
                                          node + "gpu_id",
                                          node + "mem_banks/0/properties",
                                          node + "io_links/0/properties",
                                          card + "numa_node",
                                          card + "current_compute_partition",
                                          card + "available_compute_partition",
                                          card + "current_memory_partition",
                                          card + "mem_info_vram_used",
                                          card + "ras/umc_err_count",
                                          card + "ras/gpu_vram_bad_pages",
                                          card + "hwmon/hwmon0/temp1_label",
                                          card + "hwmon/hwmon0/temp1_input"};
  const std::vector<std::string_view> contents = Split(input, '|');
  for (size_t i = 0; i < files.size(); ++i) Put(files[i], i < contents.size() ? contents[i] : "");
  for (const char* link : {"/class/drm/renderD128/device", "/bus/pci/devices/0000:01:00.0"}) {
    if (Exists(Scratch() + link)) continue;
    Require(MakeFolders(FolderOf(Scratch() + link)).ok());
    std::filesystem::create_symlink(Scratch() + "/" + card, Scratch() + link);
  }
  CompleteFromSysfs({}, ListReadingFiles(Scratch() + "/" + card));
  ASSIGN_OR_RETURN(const Discovery found, DiscoverGpus(Scratch()));
  for (const Gpu& gpu : found.gpus) Require(PickCus(gpu, Cus{1}, {}).any());
  return found.gpus.empty() ? Invalid("{}", Join(found.problems, "; ")) : OkStatus();
}

Status TakeCheckpoint(std::string_view input) {
  Put("device-plugins/kubelet_internal_checkpoint", input);
  return ReadCheckpoint(Scratch()).status();
}

Status TakeGrant(std::string_view input) {
  ASSIGN_OR_RETURN(const Grant grant, DecodeGrant(input));
  Require(DecodeGrant(EncodeGrant(grant)).value() == grant);
  return OkStatus();
}

Status TakeConfig(std::string_view input) { return ReadConfigFile(Put("config", input)).status(); }

Status TakeLimits(std::string_view input) {
  hook::Slices slices{};
  if (!hook::ParseLimitsFile(input, slices)) return Invalid("the hook refuses these limits");
  Require(slices.count <= hook::kMaxGpus);
  for (int i = 0; i < slices.count; ++i) Require(slices.list[i].memory <= hook::kLargestLimit);
  return OkStatus();
}

// A process attaches once, so the input lands in the mapped file, as a neighbour's scribbling
// would.
Status TakeLedger(std::string_view input) {
  constexpr std::uint64_t kLimit = 1000;
  static const std::string path = Put("ledger", "");
  static hook::SharedLedger ledger{};
  static void* const bytes = [] {
    Require(ledger.Attach(path.c_str()));
    return mmap(nullptr, sizeof(hook::Ledger), PROT_WRITE, MAP_SHARED,
                Descriptor(open(path.c_str(), O_RDWR)).get(), 0);
  }();
  std::memset(bytes, 0, sizeof(hook::Ledger));
  input.copy(static_cast<char*>(bytes), sizeof(hook::Ledger));
  const int account = ledger.AccountOf(1000);
  if (account < 0 || !ledger.TryCharge(account, 600, kLimit)) return Invalid("the ledger is full");
  Require(ledger.Used(account) <= kLimit && !ledger.TryCharge(account, 600, kLimit));
  ledger.Refund(account, 600);
  return OkStatus();
}

}  // namespace

Targets NodeFileTargets() {
  return {{"checkpoint", TakeCheckpoint}, {"config", TakeConfig}, {"grant", TakeGrant},
          {"ledger", TakeLedger},         {"limits", TakeLimits}, {"sysfs", TakeSysfs}};
}

}  // namespace amvgpu::fuzz
