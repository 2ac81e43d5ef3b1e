#include "tests/unit/support.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "api/names.h"
#include "base/files.h"
#include "hook/libamvgpu/formats.h"

namespace amvgpu {

Container Asking(const std::string& name, int cards, int mib, int percent, Role role) {
  Container container{.name = name, .role = role};
  if (cards != 0) container.limits[names::kGpu] = std::to_string(cards);
  if (mib != 0) container.limits[names::kGpuMemory] = std::to_string(mib);
  if (percent != 0) container.limits[names::kGpuCores] = std::to_string(percent);
  return container;
}

Pod MakePod(const std::string& name, std::vector<Container> containers,
            const std::string& allocated) {
  Pod pod{.uid = "uid-" + name,
          .name = {"team", name},
          .containers = std::move(containers),
          .node = "n1",
          .phase = "Pending"};
  if (!allocated.empty()) pod.annotations[names::kAllocated] = allocated;
  return pod;
}

UsageByDevice BookedUsage(const Pod& pod) {
  return PeakUsage(ReadAllocations(pod).value(), {}, pod.init_done);
}

Gpu Mi300x(int index) {
  return {.id = fmt::format("gpu{}", index),
          .name = "AMD Instinct MI300X",
          .address = fmt::format("0000:{:02x}:00.0", index + 1),
          .kfd_node = index + 1,
          .kfd_id = 1000 + index,
          .render_minor = 128 + index,
          .card_minor = index,
          .unique_id = 0xabc0U + index,
          .gfx_version = 90402,
          .memory = ToBytes(MiB{196592}),
          .cus = Cus{304},
          .xccs = 8,
          .engines_per_xcc = 4};
}

Inventory Offering(const std::vector<Gpu>& gpus, const OfferOptions& options) {
  Liveness liveness;
  liveness.RecordScan(gpus);
  return MakeOffer(liveness.Verdicts(), options);
}

std::string LiveLimits(const std::string& lines) {
  return fmt::format("amvgpu-limits 2\nlive length={} sum={}\n{}", lines.size(),
                     hook::LiveSum(lines), lines);
}

TemporaryFolder::TemporaryFolder() : path_(testing::TempDir() + "amvgpu-XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
}

TemporaryFolder::~TemporaryFolder() { EXPECT_EQ(Outcome(RemoveTree(path_)), "ok"); }

std::string TemporaryFolder::Write(const std::string& file, const std::string& content) const {
  std::string full = path_ + "/" + file;
  EXPECT_EQ(Outcome(MakeFolders(FolderOf(full))), "ok");
  std::ofstream(full) << content;
  return full;
}

void TemporaryFolder::Link(const std::string& link, const std::string& target) const {
  EXPECT_EQ(Outcome(MakeFolders(FolderOf(path_ + "/" + link))), "ok");
  EXPECT_EQ(symlink((path_ + "/" + target).c_str(), (path_ + "/" + link).c_str()), 0);
}

}  // namespace amvgpu
