// The plugin's dmem writer as a command, for the virtual machine of the kernel tests.
//
//     dmem_writer ROOT                          prints each card's address and capacity in MiB
//     dmem_writer ROOT CGROUP [ADDRESS MIB]...  sets the cgroup's caps
#include <cstdio>
#include <string>
#include <vector>

#include "base/text.h"
#include "daemon/enforcement/dmem.h"

namespace amvgpu {
namespace {

Status PrintCapacity(const std::string& root) {
  ASSIGN_OR_RETURN(const DmemSizes capacity, ReadDmemCapacity(root));
  for (const auto& [address, size] : capacity)
    fmt::print("{} {}\n", address, ToWholeMiB(size).count);
  return OkStatus();
}

Status Run(const std::vector<std::string>& words) {
  if (words.size() == 1) return PrintCapacity(words[0]);
  if (words.empty() || words.size() % 2 != 0)
    return Invalid("usage: dmem_writer ROOT [CGROUP [ADDRESS MIB]...]");
  DmemSizes caps;
  for (size_t i = 2; i < words.size(); i += 2) {
    const auto mib = ParseNumber<std::int64_t>(words[i + 1]);
    if (!mib) return Invalid("{} is not a number of MiB", words[i + 1]);
    caps[words[i]] = ToBytes(MiB{*mib});
  }
  return ApplyDmemCaps(words[0], words[1], caps);
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) {
  const amvgpu::Status status = amvgpu::Run({argv + 1, argv + argc});
  if (status.ok()) return 0;
  fmt::print(stderr, "{}\n", amvgpu::Message(status));
  return 1;
}
