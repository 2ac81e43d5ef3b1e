#include "model/constraint_search.h"

#include <algorithm>

#include "base/collections.h"
#include "model/device_fit.h"

namespace amvgpu {
namespace {

// How often the backtracking on one node may look at a device. That takes a few milliseconds.
constexpr std::int64_t kMaxLooks = 500'000;

using Positions = std::vector<size_t>;  // in the node's devices

// Numbers the values that a constraint compares: devices with equal values get equal numbers, all
// below the number of devices. A device that lacks the attribute gets none.
using ValueNumbers = std::vector<std::optional<size_t>>;

ValueNumbers NumberValues(const DeviceConstraint& constraint, const NodeDevices& node) {
  ValueNumbers numbers(node.devices.size());
  std::vector<AttributeValue> seen;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (constraint.attribute == nullptr) {
      numbers[i] = i;
    } else if (std::optional<AttributeValue> value = constraint.attribute->read(node.devices[i])) {
      numbers[i] = std::ranges::find(seen, *value) - seen.begin();
      if (numbers[i] == seen.size()) seen.push_back(*std::move(value));
    }
  }
  return numbers;
}

// Gives each of several needs a value of its own, by augmenting paths.
class DistinctValues {
 public:
  DistinctValues(const ValueNumbers& numbers, std::int64_t& looks)
      : numbers_(numbers), holders_(numbers.size()), looks_(looks) {}

  // For one more need, which may have any of `devices`. False if the values do not suffice.
  bool Add(const Positions& devices) {
    visited_.assign(holders_.size(), false);
    return Assign(devices);
  }

 private:
  bool Assign(const Positions& devices) {
    looks_ += std::ssize(devices);
    for (const size_t device : devices) {
      if (holders_[*numbers_[device]] != nullptr) continue;
      holders_[*numbers_[device]] = &devices;
      return true;
    }
    for (const size_t device : devices) {
      const size_t value = *numbers_[device];
      if (visited_[value]) continue;
      visited_[value] = true;
      if (!Assign(*holders_[value])) continue;
      holders_[value] = &devices;
      return true;
    }
    return false;
  }

  const ValueNumbers& numbers_;
  std::vector<const Positions*> holders_;  // by value
  std::vector<bool> visited_;
  std::int64_t& looks_;
};

class ConstraintSearch {
 public:
  ConstraintSearch(const GpuRequests& gpus, const NodeDevices& node, bool packs)
      : gpus_(gpus), node_(node), packs_(packs) {
    for (const DeviceConstraint& constraint : gpus.constraints)
      numbers_.push_back(NumberValues(constraint, node));
  }

  Placement Run(const DeviceUsages& usages, const ResourceQuotaLimit& quota_left) {
    State start = Start(usages, quota_left);
    State greedy = start;
    const std::optional<FitError> fit_error = TakeFirstChoices(greedy);
    if (!fit_error) return ToPlacement(greedy);
    if (Backtrack(start, 0)) return ToPlacement(start);
    if (looks_ <= kMaxLooks) return {.fit_error = fit_error};
    return {.fit_error = FitError{"node(s) took too long to search for the claims' constraints"}};
  }

 private:
  struct PartState {
    Positions open;  // the devices that it may still take; once it has begun, the best first
    Positions taken;
    FitError refused;  // why the others are not open
  };
  struct State {
    std::vector<DeviceCandidate> candidates;
    ResourceQuotaLimit quota_left;
    std::vector<PartState> parts;
  };

  const Request& RequestOf(size_t part) const { return gpus_.containers[part].request; }

  DeviceQuery QueryOf(const State& state, size_t part) const {
    return {RequestOf(part), gpus_.preferences, node_, state.quota_left};
  }

  size_t Missing(const State& state, size_t part) const {
    return RequestOf(part).devices - state.parts[part].taken.size();
  }

  template <typename Why>
  static void Close(PartState& part, const Why& why) {
    std::erase_if(part.open, [&](size_t device) {
      const Refusal refusal = why(device);
      if (refusal != Refusal::kNone) ++part.refused[refusal];
      return refusal != Refusal::kNone;
    });
  }

  Refusal WhyNoRoomFor(const State& state, size_t part, size_t device) const {
    return WhyRequestDoesNotFit(node_.devices[device], state.candidates[device].usage,
                                QueryOf(state, part));
  }

  State Start(const DeviceUsages& usages, const ResourceQuotaLimit& quota_left) const {
    State state{.quota_left = quota_left, .parts = std::vector<PartState>(gpus_.containers.size())};
    for (size_t i = 0; i < usages.size(); ++i)
      state.candidates.push_back({&node_.devices[i], usages[i]});
    for (size_t part = 0; part < state.parts.size(); ++part) {
      if (RequestOf(part).devices == 0) continue;
      for (size_t i = usages.size(); i-- > 0;) state.parts[part].open.push_back(i);
      Close(state.parts[part], [&](size_t device) {
        const Refusal refusal = WhyUnusable(node_.devices[device], node_, gpus_.preferences);
        return refusal != Refusal::kNone ? refusal : WhyNoRoomFor(state, part, device);
      });
    }
    for (size_t i = 0; i < numbers_.size(); ++i) {
      for (const size_t part : gpus_.constraints[i].parts) {
        Close(state.parts[part], [&](size_t device) {
          return numbers_[i][device] ? Refusal::kNone : Refusal::kConstraint;
        });
      }
    }
    return state;
  }

  // Once the parts before it have their devices, its room, its quota and its order are known.
  void Begin(State& state, size_t part, bool closest_first) const {
    Close(state.parts[part], [&](size_t device) { return WhyNoRoomFor(state, part, device); });
    Positions& open = state.parts[part].open;
    DeviceCandidates order;
    for (const size_t device : open) order.push_back(&state.candidates[device]);
    SortByCardPolicy(order, QueryOf(state, part), packs_);
    if (closest_first && std::ssize(order) > RequestOf(part).devices) {
      const DeviceCandidates closest = ClosestCandidates(order, RequestOf(part));
      std::ranges::stable_partition(order,
                                    [&](DeviceCandidate* it) { return Contains(closest, it); });
    }
    for (size_t i = 0; i < open.size(); ++i) open[i] = order[i] - state.candidates.data();
  }

  // numa-bind and link-bind hold among the devices of one container.
  void CloseUnbound(PartState& part, const Device& taken) const {
    const Preferences& preferences = gpus_.preferences;
    Close(part, [&](size_t position) {
      const Device& device = node_.devices[position];
      if (preferences.numa_bind && device.numa_node != taken.numa_node) return Refusal::kNuma;
      return preferences.link_bind && !AreLinked(device, taken) ? Refusal::kLink : Refusal::kNone;
    });
  }

  // Gives the part its best open device, and closes the devices that this rules out.
  void TakeBest(State& state, size_t part) const {
    PartState& own = state.parts[part];
    const size_t taken = own.open.front();
    own.open.erase(own.open.begin());
    own.taken.push_back(taken);
    TakeShare(gpus_.containers[part], state.candidates[taken], state.quota_left);
    CloseUnbound(own, node_.devices[taken]);
    for (size_t later = part + 1; later < state.parts.size(); ++later) {
      Close(state.parts[later], [&](size_t device) {
        return device == taken ? WhyNoRoomFor(state, later, device) : Refusal::kNone;
      });
    }
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const DeviceConstraint& constraint = gpus_.constraints[i];
      if (!Contains(constraint.parts, part)) continue;
      for (const size_t other : constraint.parts) {
        Close(state.parts[other], [&](size_t device) {
          const bool is_equal = numbers_[i][device] == numbers_[i][taken];
          return is_equal == constraint.distinct ? Refusal::kConstraint : Refusal::kNone;
        });
        if (constraint.attribute == nullptr) CloseUnbound(state.parts[other], node_.devices[taken]);
      }
    }
  }

  // Most pods fit without backtracking. If this one does not, the error says where it got stuck.
  std::optional<FitError> TakeFirstChoices(State& state) const {
    for (size_t part = 0; part < state.parts.size(); ++part) {
      if (Missing(state, part) == 0) continue;
      Begin(state, part, gpus_.preferences.topology_aware);
      const PartState& own = state.parts[part];
      while (Missing(state, part) > 0 && !own.open.empty()) TakeBest(state, part);
      if (Missing(state, part) == 0) continue;
      FitError fit_error = own.refused;
      fit_error.devices = static_cast<std::uint16_t>(node_.devices.size());
      fit_error[Refusal::kTooFew] = static_cast<std::uint16_t>(own.taken.size());
      return fit_error;
    }
    return std::nullopt;
  }

  // False only if no placement can follow from this state. Without it, nine requests for eight
  // cards would be tried in every order.
  bool MightComplete(const State& state) {
    looks_ += std::ssize(state.candidates);
    for (size_t part = 0; part < state.parts.size(); ++part) {
      looks_ += 1 + std::ssize(state.parts[part].open);
      if (state.parts[part].open.size() < Missing(state, part)) return false;
    }
    for (size_t i = 0; i < numbers_.size(); ++i) {
      if (!(gpus_.constraints[i].distinct ? HasEnoughValues(state, i) : HasCommonValue(state, i)))
        return false;
    }
    return true;
  }

  bool HasEnoughValues(const State& state, size_t constraint) {
    DistinctValues values(numbers_[constraint], looks_);
    for (const size_t part : gpus_.constraints[constraint].parts) {
      for (size_t need = Missing(state, part); need > 0; --need) {
        if (!values.Add(state.parts[part].open)) return false;
      }
    }
    return true;
  }

  // Whether there is a value with which each of the parts has enough open devices.
  bool HasCommonValue(const State& state, size_t constraint) {
    std::vector<bool> possible(state.candidates.size(), true);
    for (const size_t part : gpus_.constraints[constraint].parts) {
      looks_ += std::ssize(possible);
      std::vector<size_t> open(possible.size());
      for (const size_t device : state.parts[part].open) ++open[*numbers_[constraint][device]];
      for (size_t value = 0; value < open.size(); ++value)
        possible[value] = possible[value] && open[value] >= Missing(state, part);
    }
    return Contains(possible, true);
  }

  // The parts before `part` have their devices. On success, all parts of `state` have.
  bool Backtrack(State& state, size_t part) {
    while (part < state.parts.size() && Missing(state, part) == 0) ++part;
    if (part == state.parts.size()) return true;
    if (state.parts[part].taken.empty()) Begin(state, part, /*closest_first=*/false);
    while (looks_ <= kMaxLooks && MightComplete(state)) {
      State next = state;
      TakeBest(next, part);
      if (Backtrack(next, part)) {
        state = std::move(next);
        return true;
      }
      state.parts[part].open.erase(state.parts[part].open.begin());
    }
    return false;
  }

  Placement ToPlacement(const State& state) const {
    Allocations allocations;
    for (size_t part = 0; part < state.parts.size(); ++part) {
      Allocation& allocation = allocations.emplace_back(Allocation{gpus_.containers[part].role});
      for (const size_t device : state.parts[part].taken)
        allocation.shares.push_back(ShareOn(node_.devices[device], RequestOf(part)));
    }
    return {std::move(allocations)};
  }

  const GpuRequests& gpus_;
  const NodeDevices& node_;
  const bool packs_;
  std::vector<ValueNumbers> numbers_;  // by constraint
  std::int64_t looks_ = 0;
};

}  // namespace

Placement PlaceUnderConstraints(const GpuRequests& gpus, const NodeDevices& node,
                                const DeviceUsages& usages, const ResourceQuotaLimit& quota_left,
                                bool packs) {
  for (const GpuRequests::Part& part : gpus.containers) {
    if (const auto fit_error = CheckCardCount(part.request, node)) return {.fit_error = fit_error};
  }
  return ConstraintSearch(gpus, node, packs).Run(usages, quota_left);
}

bool MeetsConstraint(const DeviceConstraint& constraint, const NodeDevices& node,
                     const Allocations& allocations) {
  const ValueNumbers numbers = NumberValues(constraint, node);
  std::vector<size_t> earlier;
  for (const size_t part : constraint.parts) {
    for (const DeviceShare& share : allocations[part].shares) {
      const Device* const device = FindBy(node.devices, &Device::id, share.id);
      if (device == nullptr) return false;
      const std::optional<size_t> value = numbers[device - node.devices.data()];
      if (!value || (!earlier.empty() && Contains(earlier, *value) == constraint.distinct))
        return false;
      earlier.push_back(*value);
    }
  }
  return true;
}

}  // namespace amvgpu
