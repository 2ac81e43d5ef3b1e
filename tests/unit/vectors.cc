#include "tests/unit/vectors.h"

#include "api/names.h"
#include "api/registration.h"
#include "base/files.h"

namespace amvgpu {

json::array HamiVectors(const char* group) {
  json::array vectors =
      AsArray(At(ParseJson(ReadFile(VECTORS_DIR "/hami.json").value()).value(), {group}));
  EXPECT_FALSE(vectors.empty());
  return vectors;
}

Pod PodOfVector(const json::value& spec) {
  Pod pod{.uid = "uid",
          .name = {"team", "p"},
          .annotations = ReadLabels(At(spec, {"annotations"})),
          .node = AsString(At(spec, {"nodeName"})),
          .scheduler = AsString(At(spec, {"schedulerName"}))};
  for (const auto& [list, role] :
       {std::pair{"initContainers", Role::kInit}, {"containers", Role::kApp}}) {
    int index = 0;
    for (const json::value& limits : AsArray(At(spec, {list}))) {
      Container& container = pod.containers.emplace_back(
          Container{.name = fmt::format("{}{}", list[0], index++),
                    .role = IsTrue(At(limits, {"sidecar"})) ? Role::kSidecar : role,
                    .privileged = IsTrue(At(limits, {"privileged"}))});
      for (const auto& [name, value] : AsObject(limits))
        container.limits["amd.com/" + std::string(name)] = AsText(value);
    }
  }
  return pod;
}

ResourceQuota QuotaOfVector(const json::value& vector) {
  return ReadResourceQuota({{"metadata", json::object{{"namespace", "team"}}},
                            {"spec", json::object{{"hard", At(vector, {"quota"})}}}});
}

ClusterNode NodeWith(const std::string& name, const std::vector<Gpu>& gpus) {
  ClusterNode node{
      {.uid = name,
       .name = name,
       .annotations = {{names::kRegistration, EncodeDevices(RegisteredDevices(Offering(gpus)))}},
       .allocatable = {{names::kGpu, std::to_string(10 * gpus.size())}}}};
  node.resources = ResourceListOfNode({});
  return node;
}

}  // namespace amvgpu
