#include "daemon/dra/slice_publisher.h"

#include "api/names.h"
#include "daemon/deviceplugin/sockets.h"
#include "kube/paths.h"

namespace amvgpu {
namespace {

constexpr const char* kResourceSlice = "ResourceSlice";

// With a path, a cluster that lacks the kind is no error.
kube::Source SlicesOfNode(const std::string& node) {
  return {.kind = kResourceSlice,
          .field_selector = fmt::format("spec.nodeName={},spec.driver={}", node, names::kDriver),
          .path = kube::CollectionPath(kResourceSlice)};
}

std::string SlicePath(const std::string& name) {
  return kube::ObjectPath({kResourceSlice, "", name});
}

}  // namespace

SlicePublisher::SlicePublisher(const DraOptions& options, const DraParts& parts)
    : kubelet_dir_(options.folders.kubelet),
      parts_(parts),
      reflector_(parts.client, SlicesOfNode(options.node_name),
                 {.update = [this](const json::value& slice) { Remember(slice); },
                  .remove = [this](const std::string& uid) { Forget(uid); },
                  .listed = [this] { worker_.Wake(); }}),
      on_inventory_(parts.inventory.changed().Subscribe([this] { worker_.Wake(); })),
      on_node_(parts.watcher.node_changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token& /*stop*/) { return Publish(); });
}

void SlicePublisher::Remember(const json::value& slice) {
  const MutexLock lock(mutex_);
  present_[AsString(At(slice, {"metadata", "name"}))] = slice;  // into the target's own storage
  worker_.Wake();
}

void SlicePublisher::Forget(const std::string& uid) {
  const MutexLock lock(mutex_);
  std::erase_if(present_, [&](const auto& entry) {
    return AsString(At(entry.second, {"metadata", "uid"})) == uid;
  });
  worker_.Wake();
}

Duration SlicePublisher::Publish() {
  // An old and a new instance may disagree for a while, and must not race each other flat out.
  constexpr Duration kBetweenWrites{1000};
  constexpr Duration kIdle{60'000};
  if (Clock::now() < next_write_) return TimeLeft(next_write_);
  const kube::Reflector::State state = reflector_.state();
  const std::optional<ClusterNode> node = parts_.watcher.node();
  if (!state.synced || state.absent || !node) return kIdle;
  const std::shared_ptr<const Inventory> inventory = parts_.inventory.inventory();
  MutexLock lock(mutex_);
  const SliceWrites writes = PlanSliceWrites(*node, *inventory, present_);
  lock.unlock();
  if (writes.empty()) return kIdle;
  if (!FindRival(kubelet_dir_).empty()) return kBetweenWrites;

  const Status status = Write(writes);
  // These mean only that the watch is behind.
  const bool has_failed = !status.ok() && status.code() != StatusCode::kAborted &&
                          status.code() != StatusCode::kNotFound;
  problem_.Report(has_failed ? "cannot publish the node's ResourceSlices: " + Message(status) : "");
  if (status.ok()) backoff_.Reset();
  next_write_ = After(status.ok() ? kBetweenWrites : backoff_.Next(status));
  return status.ok() ? 5 * kBetweenWrites : TimeLeft(next_write_);
}

Status SlicePublisher::Write(const SliceWrites& writes) const {
  kube::Client& client = parts_.client;
  for (const json::value& slice : writes.creations)
    RETURN_IF_ERROR(client.Create(kube::CollectionPath(kResourceSlice), slice, kube::Soon()));
  for (const json::value& slice : writes.replacements) {
    RETURN_IF_ERROR(
        client.Replace(SlicePath(AsString(At(slice, {"metadata", "name"}))), slice, kube::Soon()));
  }
  for (const std::string& name : writes.removals)
    RETURN_IF_ERROR(client.Delete(SlicePath(name), json::object(), kube::Soon()));
  return OkStatus();
}

}  // namespace amvgpu
