#include "policy/quota/cost.h"

#include <algorithm>

#include "base/collections.h"

namespace amvgpu {
namespace {

std::int64_t ShareOf(std::int64_t part, std::int64_t whole, const Device& card) {
  return whole <= 0 ? 0
                    : std::clamp<std::int64_t>(part, 0, whole) * (kWholeCard / card.parts) / whole;
}

std::array<std::int64_t, 5> OnOneCard(const Request& request, const Device& card, MiB memory,
                                      Cus cus) {
  return {1, cus == Cus{} ? 0 : request.cores.value_or(Percent{100}).count, memory.count,
          ShareOf(memory.count, card.memory.count, card), ShareOf(cus.count, card.cus.count, card)};
}

// The flavor that its hold names. A pod that was never admitted gets the first that fits its place.
const Queue::Option& OptionOf(const PodInfo& tenant, const Queue& queue, const Queue::Group& group,
                              const QuotaTree& queues) {
  if (group.size() == 1) return group.front();
  const auto first = [&](const auto& matches) {
    return std::find_if(group.begin(), group.end(), matches);
  };
  auto found = group.end();
  if (queue.source != Queue::Source::kKueue) {
    for (const std::vector<DeviceShare>& shares : BookingOf(tenant)) {
      if (!shares.empty())
        found = first([&](const Queue::Option& it) {
          return it.flavor.name == ModelOf(shares[0].type, queues.models);
        });
    }
  } else if (tenant.seat != nullptr) {
    found = first(
        [&](const Queue::Option& it) { return Contains(tenant.seat->flavors, it.flavor.name); });
  }
  const Labels& labels = tenant.host->labels;
  if (found == group.end())
    found = first([&](const Queue::Option& it) {
      return std::includes(labels.begin(), labels.end(), it.flavor.node_labels.begin(),
                           it.flavor.node_labels.end());
    });
  return found == group.end() ? group.front() : *found;
}

}  // namespace

void Cost::AddContainer(Role role, const GpuAmounts& amounts) {
  for (size_t i = 0; i < amounts.size(); ++i) {
    peak_[i] = std::max(peak_[i], lasting_[i] + amounts[i]);
    if (role != Role::kInit) lasting_[i] += amounts[i];
  }
}

Cost Cost::Estimate(const PodRequirements& requirements, const std::vector<Device>& kinds) {
  Cost cost(requirements);
  for (const auto& [role, request] : requirements.gpus.containers) {
    GpuAmounts dearest = {request.devices, request.devices * request.CoreShare().count,
                          request.devices * request.memory.value_or(MiB{}).count};
    for (const Device& card : kinds) {
      if (request.MemoryOn(card) > card.memory) continue;
      const GpuAmounts each = OnOneCard(request, card, request.MemoryOn(card), request.CusOn(card));
      for (size_t i = 0; i < each.size(); ++i)
        dearest[i] = std::max(dearest[i], request.devices * each[i]);
    }
    cost.AddContainer(role, dearest);
  }
  return cost;
}

Cost Cost::Of(const PodInfo& tenant) {
  Cost cost(*tenant.requirements);
  const Booking booking = BookingOf(tenant);
  for (size_t container = 0; container < booking.size(); ++container) {
    const auto& [role, request] = tenant.requirements->gpus.containers[container];
    GpuAmounts total{};
    for (const DeviceShare& share : booking[container]) {
      const Device* const card = FindBy(tenant.host->cards.devices, &Device::id, share.id);
      const GpuAmounts each = card != nullptr
                                  ? OnOneCard(request, *card, UsageOf(share).memory, share.cus)
                                  : OnOneCard(request, {.cus = Cus{100}}, UsageOf(share).memory,
                                              Cus{request.CoreShare().count});
      for (size_t i = 0; i < each.size(); ++i) total[i] += each[i];
    }
    cost.AddContainer(role, total);
  }
  return cost;
}

std::int64_t Cost::In(const Account& account) const {
  if (account.is_gpu())
    return peak_[static_cast<size_t>(account.measure) - static_cast<size_t>(Measure::kSlots)];
  if (account.measure == Measure::kPods) return 1;
  const std::int64_t* const amount = Find(ask_->requests, account.resource);
  return amount == nullptr ? 0 : *amount;
}

bool Cost::Touches(const Queue::Group& group) const {
  const std::vector<Account*>& accounts = group.front().accounts;
  return std::any_of(accounts.begin(), accounts.end(), [&](const Account* account) {
    return account->is_gpu() ? ask_->wants_devices() : In(*account) > 0;
  });
}

void Recharge(Book& book, const QuotaTree& queues, PodInfo& tenant) {
  Queue* const queue = tenant.workload->queue;
  std::vector<Charge> charges;
  if (queue != nullptr && tenant.host != nullptr) {
    const Cost cost = Cost::Of(tenant);
    for (const Queue::Group& group : queue->groups) {
      for (Account* const account : OptionOf(tenant, *queue, group, queues).accounts) {
        if (const std::int64_t amount = cost.In(*account); amount > 0)
          charges.push_back({account, amount});
      }
    }
    queue->admitted.insert(tenant.workload);
  }
  if (!charges.empty() || !tenant.charges.empty()) book.SetCharges(tenant, std::move(charges));
}

}  // namespace amvgpu
