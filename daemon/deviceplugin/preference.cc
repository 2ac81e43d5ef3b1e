#include "daemon/deviceplugin/preference.h"

#include <algorithm>

#include "base/collections.h"
#include "model/closeness.h"

namespace amvgpu {

SlotIds PreferCards(const std::vector<std::string>& card_ids, const SlotIds& available,
                    const SlotIds& required, size_t count, const Inventory& inventory) {
  SlotIds chosen = required;
  for (const std::string& id : card_ids) {
    const OfferedDevice* const device = FindById(inventory, id);
    if (device == nullptr || chosen.size() >= count) continue;
    const SlotIds& slots = device->slot_ids;
    if (std::find_first_of(slots.begin(), slots.end(), chosen.begin(), chosen.end()) != slots.end())
      continue;
    const auto free =
        std::find_first_of(slots.begin(), slots.end(), available.begin(), available.end());
    if (free != slots.end()) chosen.push_back(*free);
  }
  for (const std::string& slot : available) {
    if (chosen.size() < count && !Contains(chosen, slot)) chosen.push_back(slot);
  }
  return chosen;
}

SlotIds TrulyFree(SlotIds available, const Checkpoint& checkpoint, const std::vector<Pod>& pods) {
  for (const CheckpointEntry& entry : checkpoint) {
    const Pod* const pod = FindBy(pods, &Pod::uid, entry.pod_uid);
    if (pod == nullptr || pod->finished()) continue;
    for (const std::string& slot : entry.slots) std::erase(available, slot);
  }
  return available;
}

SlotIds PreferByTopology(const SlotIds& available, const SlotIds& required, size_t count,
                         const Inventory& inventory, bool spread) {
  struct Option {
    const OfferedDevice* device;
    bool required;
    int neighbourliness = 0;
  };
  std::vector<Option> options;
  for (const OfferedDevice& device : inventory) {
    const std::string& slot = device.slot_ids.front();
    if (Contains(required, slot) || Contains(available, slot))
      options.push_back({&device, Contains(required, slot)});
  }
  const auto required_count = static_cast<size_t>(std::count_if(
      options.begin(), options.end(), [](const Option& option) { return option.required; }));
  if (options.size() < count || required_count > count)
    return required;  // kubelet chooses the rest

  for (Option& option : options) {
    for (const Option& other : options)
      option.neighbourliness += Closeness(option.device->info, other.device->info);
  }
  std::stable_sort(options.begin(), options.end(), [spread](const Option& a, const Option& b) {
    if (a.required != b.required) return a.required;
    return spread ? a.neighbourliness > b.neighbourliness : a.neighbourliness < b.neighbourliness;
  });
  std::vector<const Device*> cards;
  cards.reserve(options.size());
  for (const Option& option : options) cards.push_back(&option.device->info);
  SlotIds chosen;
  for (const size_t position : ChooseByCloseness(cards, count, required_count, spread))
    chosen.push_back(options[position].device->slot_ids.front());
  return chosen;
}

}  // namespace amvgpu
