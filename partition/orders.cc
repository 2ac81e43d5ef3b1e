#include "partition/orders.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/files.h"
#include "kube/client.h"

namespace amvgpu {
namespace {

constexpr int kVersion = 1;

}  // namespace

StringMap PartitionOrders(const StringMap& node_annotations) {
  StringMap orders;
  for (const char* key : {names::kPartition, names::kComputePartition, names::kOperatingMode,
                          names::kCordonedCards}) {
    if (const std::string* const value = Find(node_annotations, key)) orders[key] = *value;
  }
  return orders;
}

StringMap LoadOrders(const std::string& path) {
  const json::value file = ParseJson(ReadValue(path).value_or("")).value_or(json::value());
  StringMap orders;
  if (At(file, {"version"}) != kVersion) return orders;
  for (const auto& [key, value] : AsObject(At(file, {"annotations"})))
    orders[key] = AsString(value);
  return orders;
}

Status SaveOrders(const std::string& path, const StringMap& orders) {
  if (orders.empty()) return RemoveTree(path);
  RETURN_IF_ERROR(MakeFolders(FolderOf(path)));
  RETURN_IF_ERROR(ReplaceFile(
      path, ToText({{"version", kVersion}, {"annotations", kube::ToJsonObject(orders)}}) + "\n"));
  return SyncToDisk(path);
}

}  // namespace amvgpu
