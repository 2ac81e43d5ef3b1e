#include "hardware/kfd_topology.h"

#include <algorithm>

#include "base/collections.h"
#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

std::string TopologyFolder(const std::string& sysfs_root) {
  return sysfs_root + "/class/kfd/kfd/topology";
}

std::vector<int> ListNumbered(const std::string& folder) {
  std::vector<int> numbers;
  for (const std::string& name : ListFolder(folder)) {
    if (const auto number = ParseNumber<int>(name)) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

Status ReadEach(const std::string& folder, std::vector<KfdProperties>& into) {
  for (const int number : ListNumbered(folder)) {
    ASSIGN_OR_RETURN(into.emplace_back(),
                     KfdProperties::Read(fmt::format("{}/{}/properties", folder, number)));
  }
  return OkStatus();
}

StatusOr<KfdNode> ReadKfdNode(const std::string& nodes, int number) {
  const std::string folder = fmt::format("{}/{}", nodes, number);
  KfdNode node{.number = number, .gpu_id = ReadNumber(folder + "/gpu_id").value_or(0)};
  ASSIGN_OR_RETURN(node.properties, KfdProperties::Read(folder + "/properties"));
  if (!node.is_gpu()) return node;
  RETURN_IF_ERROR(ReadEach(folder + "/mem_banks", node.memory_banks));
  RETURN_IF_ERROR(ReadEach(folder + "/io_links", node.links));
  RETURN_IF_ERROR(ReadEach(folder + "/p2p_links", node.links));
  return node;
}

}  // namespace

StatusOr<KfdProperties> KfdProperties::Read(const std::string& path) {
  constexpr size_t kLongestFile = 64 << 10;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kLongestFile));
  KfdProperties properties;
  for (const std::string& line : SplitList(text, '\n')) {
    const std::vector<std::string> words = SplitList(line, ' ');
    const auto value = words.size() == 2 ? ParseNumber<std::uint64_t>(words[1]) : std::nullopt;
    // A later kernel may add lines of another form. Values that we need are checked where used.
    if (value) properties.values_[words[0]] = *value;
  }
  if (properties.values_.empty()) return Invalid("{} holds no properties", path);
  return properties;
}

std::uint64_t KfdProperties::operator[](const std::string& key) const {
  const std::uint64_t* const value = Find(values_, key);
  return value == nullptr ? 0 : *value;
}

std::string ReadKfdGeneration(const std::string& sysfs_root) {
  return ReadValue(TopologyFolder(sysfs_root) + "/generation_id").value_or("");
}

StatusOr<KfdTopology> ReadKfdTopology(const std::string& sysfs_root) {
  const std::string nodes = TopologyFolder(sysfs_root) + "/nodes";
  const std::string generation = ReadKfdGeneration(sysfs_root);
  if (!Exists(nodes)) {
    return Error(StatusCode::kNotFound, "the amdgpu driver is not loaded: there is no {}", nodes);
  }
  KfdTopology topology;
  for (const int number : ListNumbered(nodes)) {
    if (StatusOr<KfdNode> node = ReadKfdNode(nodes, number); node.ok()) {
      topology.nodes.push_back(*std::move(node));
    } else {
      // The kernel answers EPERM if our device cgroup denies the GPU's render node.
      topology.problems.push_back(
          fmt::format("KFD node {} is left out: {}", number, Message(node.status())));
    }
  }
  if (ReadKfdGeneration(sysfs_root) != generation)
    return Unavailable("the GPU topology is changing");
  return topology;
}

}  // namespace amvgpu
