// Real sysfs trees. AMVGPU_CAPTURES names a folder of NAME.tar.gz with NAME.expected.json.
#include <cstdlib>
#include <set>

#include "base/collections.h"
#include "base/files.h"
#include "base/json.h"
#include "hardware/discovery.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

std::vector<std::string> ExpectedPeers(const json::value& device, const json::array& devices) {
  std::set<std::string> peers;
  for (const auto& [kind, nodes] : AsObject(At(device, {"links"}))) {
    for (const json::value& other : devices) {
      if (kind.starts_with("xgmi") && Contains(AsArray(nodes), At(other, {"kfd_node"})))
        peers.insert(AsString(At(other, {"bdf"})));
    }
  }
  peers.erase(AsString(At(device, {"bdf"})));
  return {peers.begin(), peers.end()};
}

json::object Describe(const Gpu& gpu) {
  const int gfx = gpu.gfx_version;
  return {{"gpu_id", gpu.kfd_id},
          {"bdf", gpu.address},
          {"partition_index", gpu.partition},
          {"render_minor", gpu.render_minor},
          {"card", fmt::format("card{}", gpu.card_minor.value_or(-1))},
          {"device_id", fmt::format("{:#x}", gpu.device_id)},
          {"gfx", fmt::format("gfx{}{:x}{:x}", gfx / 10000, gfx / 100 % 100, gfx % 100)},
          {"cus", gpu.cus.count},
          {"cus_per_wgp", gpu.cus_per_wgp()},
          {"num_xcc", gpu.xccs},
          {"shader_engines_per_xcc", gpu.engines_per_xcc},
          {"vram_bytes", gpu.memory.count},
          {"unique_id", fmt::format("{:016x}", gpu.unique_id)},
          {"numa_node", gpu.numa_node}};
}

void ExpectDevice(const Gpu& gpu, const json::value& device, const json::value& expected) {
  for (const auto& [key, value] : Describe(gpu)) {
    const json::value& wanted = At(device, {key});
    EXPECT_TRUE(wanted.is_null() || wanted == value)
        << key << " is " << ToText(value) << ", not " << ToText(wanted);
  }
  EXPECT_EQ(gpu.xgmi_peers, ExpectedPeers(device, AsArray(At(expected, {"devices"}))));
  for (const json::value& card : AsArray(At(expected, {"pci_devices"}))) {
    if (AsString(At(card, {"bdf"})) != gpu.address) continue;
    EXPECT_EQ(gpu.partition_mode, At(card, {"compute_partition"}) == "CPX" ? "cpx" : "");
  }
  if (gpu.is_partition()) {
    EXPECT_EQ(gpu.id, fmt::format("GPU-{}-{}", AsString(At(device, {"unique_id"})), gpu.partition));
  } else if (gpu.unique_id != 0) {
    EXPECT_EQ(gpu.id, AsString(At(device, {"smi_uuid"})));
  }
}

TEST(Captures, EveryRealTreeIsReadRight) {
  const char* const folder = std::getenv("AMVGPU_CAPTURES");
  if (folder == nullptr) GTEST_SKIP() << "AMVGPU_CAPTURES names no folder of sysfs captures";
  int captures = 0;
  for (const std::string& archive : ListFolder(folder)) {
    if (!archive.ends_with(".tar.gz")) continue;
    SCOPED_TRACE(archive);
    ++captures;
    const TemporaryFolder root;
    setenv("CAPTURE", archive.c_str(), 1);
    setenv("INTO", root.path().c_str(), 1);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed, and names come as variables
    ASSERT_EQ(std::system(R"(tar -xzf "$AMVGPU_CAPTURES/$CAPTURE" -C "$INTO")"), 0);
    const json::value expected =
        ParseJson(ReadFile(fmt::format("{}/{}.expected.json", folder,
                                       archive.substr(0, archive.find('.'))))
                      .value())
            .value();

    const Discovery found = DiscoverGpus(root.path() + "/sys").value();
    EXPECT_THAT(found.problems, IsEmpty());
    ASSERT_EQ(found.gpus.size(), AsArray(At(expected, {"devices"})).size());
    for (const json::value& device : AsArray(At(expected, {"devices"}))) {
      const Gpu* const gpu =
          FindBy(found.gpus, &Gpu::kfd_node, AsInteger(At(device, {"kfd_node"})).value());
      ASSERT_NE(gpu, nullptr);
      ExpectDevice(*gpu, device, expected);
      EXPECT_EQ(gpu->is_apu, archive.find("apu") != std::string::npos);
    }
    const auto lacks_one = [](const Gpu& gpu) { return gpu.missing_partitions == 1; };
    EXPECT_EQ(std::count_if(found.gpus.begin(), found.gpus.end(), lacks_one),
              found.gpus.size() == 63 ? 7 : 0);
    std::set<std::string> slots;
    for (const OfferedDevice& device : Offering(found.gpus, {.mode = Mode::kExclusive}))
      slots.insert(device.slot_ids.at(0));
    EXPECT_EQ(slots.size(), found.gpus.size());
  }
  EXPECT_GT(captures, 0);
}

}  // namespace
}  // namespace amvgpu
