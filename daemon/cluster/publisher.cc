#include "daemon/cluster/publisher.h"

#include "base/collections.h"
#include "daemon/cluster/reports.h"
#include "model/names.h"

namespace amvgpu {

Publisher::Publisher(kube::Client& client, const NodeView& view, const InventoryMonitor& inventory)
    : client_(client),
      view_(view),
      inventory_(inventory),
      on_node_(view.node_changed().Subscribe([this] { worker_.Wake(); })),
      on_inventory_(inventory.changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token&) { return Publish(); });
}

Duration Publisher::Publish() {
  // An old and a new instance may disagree for a while, and must not race each other flat out.
  constexpr auto kBetweenWrites = std::chrono::seconds(1);
  const std::optional<Node> node = view_.node();
  const auto wanted = node ? RegistrationToWrite(*inventory_.inventory(),
                                                 Find(node->annotations, names::kRegistration))
                           : std::nullopt;
  if (!wanted) return std::chrono::hours(1);
  if (Clock::now() < next_write_) return TimeLeft(next_write_);
  next_write_ = After(kBetweenWrites);
  const Status status =
      client_
          .MergePatch(kube::NodePath(node->name),
                      kube::MetadataPatch({{names::kRegistration, *wanted}}), kube::Soon())
          .status();
  problem_.Report(Message(WithContext(status, "cannot publish the node's GPUs")));
  return 5 * kBetweenWrites;
}

}  // namespace amvgpu
