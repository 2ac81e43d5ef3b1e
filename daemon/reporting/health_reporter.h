#pragma once

#include <map>
#include <set>

#include "daemon/allocation/holder_lister.h"
#include "daemon/inventory/monitor.h"

namespace amvgpu {

// Tells the node, and the pods that hold a card, of what happens to that card.
class HealthReporter {
 public:
  HealthReporter(const InventoryMonitor& inventory, const HolderLister& holders,
                 kube::Events& events);

 private:
  // Returns whether some pod may still need telling.
  bool Report();
  void ReportCard(const OfferedDevice& device, const CardHealth& before, const CardHealth& now);
  void ReportPartitions(const OfferedDevice& device, const Inventory& inventory);
  void TellPods(const Inventory& inventory);

  const InventoryMonitor& inventory_;
  const HolderLister& holders_;
  kube::Events& events_;
  std::shared_ptr<const Inventory> last_inventory_ = std::make_shared<Inventory>();
  HealthReport last_report_;
  std::map<std::string, std::set<std::string>> told_;  // pod UIDs, by the address of a faulty card
  Worker worker_;
  ChangeSignal::Subscription on_inventory_;
};

}  // namespace amvgpu
