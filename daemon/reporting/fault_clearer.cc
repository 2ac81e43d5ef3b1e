#include "daemon/reporting/fault_clearer.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/card_name.h"

namespace amvgpu {

FaultClearer::FaultClearer(kube::Client& client, const NodeWatcher& watcher,
                           InventoryMonitor& inventory, kube::Events& events)
    : client_(client),
      watcher_(watcher),
      inventory_(inventory),
      events_(events),
      on_node_(watcher.node_changed().Subscribe([this] { worker_.Wake(); })) {
  worker_.Start([this](const std::stop_token&) -> Duration {
    const Status status = Serve();
    if (status.code() == StatusCode::kAborted) return Duration(100);  // the node has changed
    problem_.Report(Message(WithContext(status, "cannot clear a fault")));
    return std::chrono::seconds(status.ok() ? 3600 : 2);
  });
}

Status FaultClearer::Serve() {
  constexpr size_t kMaxCards = 64;
  const std::optional<ClusterNode> node = watcher_.node();
  const std::string* const request = node ? Find(node->annotations, names::kClearFault) : nullptr;
  if (!node || request == nullptr) return OkStatus();
  RETURN_IF_ERROR(RemoveAnnotation(client_, *node, names::kClearFault));
  std::vector<std::string> cards = SplitList(*request);
  cards.resize(std::min(cards.size(), kMaxCards));
  const std::vector<Device> devices = DevicesIn(*inventory_.inventory());
  for (const std::string& card : cards) {
    const StatusOr<std::vector<Device>> found = FindNamedDevices(devices, card);
    if (found.ok() && inventory_.ClearFault(found->front().address)) {
      log::Info("cleared the faults of {}", found->front().address);
    } else {
      events_.WarnNode(
          "GPUFaultNotCleared",
          fmt::format("{}: this node {}", names::kClearFault,
                      found.ok() ? "no longer offers " + Quote(card) : Message(found.status())));
    }
  }
  return OkStatus();
}

}  // namespace amvgpu
