#include "policy/book.h"

#include <algorithm>
#include <tuple>

#include "api/names.h"
#include "api/node_status.h"
#include "base/collections.h"

namespace amvgpu {
namespace {

void Add(Usage& usage, const PodInfo& tenant, int sign) {
  for (const auto& [card, load] : tenant.loads)
    sign > 0 ? usage.cards[card] += load : usage.cards[card] -= load;
  usage.resources.Add(tenant.requirements->resources, sign);
  usage.slots += sign * tenant.requirements->slots;
}

void Summarise(NodeInfo& host) {
  host.fullness = Fullness(host.cards, host.claimed.cards);
  host.headroom = HeadroomOf(host.cards, host.claimed.cards);
}

void CountCharges(const PodInfo& tenant, int sign) {
  for (const auto& [account, amount] : tenant.charges)
    account->Add(sign * amount, tenant.leaves_by == 0);
}

// Works out the tenant's loads and use from its booking.
void Weigh(PodInfo& tenant) {
  const Booking booking = BookingOf(tenant);
  PeakUsage peak(tenant.init_done);
  QuotaUse lasting;
  tenant.use = {};
  for (size_t i = 0; i < booking.size(); ++i) {
    const auto& [role, request] = tenant.requirements->gpus.containers[i];
    peak.Add(role, booking[i]);
    if (role == Role::kInit && tenant.init_done) continue;
    QuotaUse running = lasting;
    for (const DeviceShare& share : booking[i]) {
      running.memory += UsageOf(share).memory;
      if (share.cus > Cus{}) running.cores += request.cores.value_or(Percent{100});
    }
    tenant.use = {std::max(tenant.use.memory, running.memory),
                  std::max(tenant.use.cores, running.cores)};
    if (role != Role::kInit) lasting = running;
  }
  const std::vector<Device>& cards = tenant.host->cards.devices;
  tenant.loads.clear();
  for (const auto& [id, load] : peak.Peak()) {
    if (const Device* const card = FindBy(cards, &Device::id, id))
      tenant.loads.push_back({static_cast<size_t>(card - cards.data()), load});
  }
}

// Until its plugin has changed its mode, kubelet would choose the card whatever we book.
bool IsExclusive(const Node& node) {
  const StatusOr<NodeStatus> status =
      DecodeNodeStatus(ValueOf(node.annotations, names::kNodeStatus));
  return status.ok() && status->mode == "exclusive";
}

template <typename Amount>
void Tighten(std::optional<Amount>& limit, const std::optional<Amount>& other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

}  // namespace

Booking BookingOf(const PodInfo& tenant) {
  if (tenant.allocated.empty()) return {};
  std::vector<bool> wants_devices;
  wants_devices.reserve(tenant.requirements->gpus.containers.size());
  for (const GpuRequests::Part& part : tenant.requirements->gpus.containers)
    wants_devices.push_back(part.request.devices > 0);
  return AlignBooking(DecodeBooking(tenant.allocated).value_or(Booking()), wants_devices)
      .value_or(Booking());
}

LowestRank FindWeakest(const NodeInfo& host) {
  LowestRank weakest;
  for (const PodInfo* tenant : host.tenants) {
    const Workload& workload = *tenant->workload;
    weakest.some_leave |= tenant->leaves_by != 0;
    if (tenant->belongs_to_node || std::tie(weakest.priority, workload.admitted) <
                                       std::tie(workload.priority, weakest.admitted))
      continue;
    weakest.priority = workload.priority;
    weakest.admitted = workload.admitted;
  }
  return weakest;
}

void NoteNewRank(const Workload& workload) {
  for (const PodInfo* tenant : workload.pods) {
    if (tenant->host != nullptr) tenant->host->weakest.reset();
  }
}

void SetAdmitted(Workload& workload, EventTime admitted) {
  workload.admitted = admitted;
  NoteNewRank(workload);
}

Status Book::UpdateNode(const ClusterNode& node) {
  const StatusOr<NodeDevices> read = ReadNodeDevices(node);
  NodeInfo& host = HostNamed(node.name);
  const auto set = [&](auto& field, const auto& value) {
    if (field == value) return;
    field = value;
    NoteChange(host);
  };
  set(host.uid, node.uid);
  set(host.labels, node.labels);
  set(host.taints, node.taints);
  host.has_soft_taint = node.has_soft_taint;
  set(host.state, node.state);
  set(host.resources, node.resources);
  set(host.slots, IsExclusive(node) ? 0 : SlotsOf(node));
  SetCards(host, read.value_or(NodeDevices()));
  return read.status();
}

void Book::SetCards(NodeInfo& host, NodeDevices cards) {
  if (cards == host.cards) return;
  for (const PodInfo* tenant : host.tenants) Count(*tenant, -1);
  host.cards = std::move(cards);
  host.claimed.cards = host.firm.cards = DeviceUsages(host.cards.devices.size());
  Summarise(host);
  for (PodInfo* tenant : host.tenants) {
    Weigh(*tenant);
    Count(*tenant, +1);
  }
  NoteChange(host);
}

void Book::NoteChange(NodeInfo& host) {
  changed_hosts_.insert(&host);
  NoteNewRoom();
}

void Book::RemoveNode(const std::string& uid) {
  for (const auto& host : hosts_) {
    if (host->uid != uid) continue;
    host->uid.clear();
    host->state = NodeState::kUnknown;
    SetCards(*host, {});
    NoteChange(*host);
  }
}

void Book::UpdateQuota(const ResourceQuota& quota) {
  if (std::exchange(namespaces_[quota.ns].quotas[quota.uid], quota.limit) != quota.limit)
    NoteNewRoom();
}

void Book::RemoveQuota(const std::string& uid) {
  for (auto& [name, ns] : namespaces_) ns.quotas.erase(uid);
  NoteNewRoom();
}

NodeInfo* Book::FindHost(std::string_view name) const {
  const auto found = hosts_by_name_.find(name);
  return found == hosts_by_name_.end() ? nullptr : found->second;
}

NodeInfo& Book::HostNamed(const std::string& name) {
  if (NodeInfo* const known = FindHost(name)) return *known;
  if (unused_hosts_.empty()) {
    unused_hosts_.push_back(hosts_.size());
    hosts_.push_back(std::make_unique<NodeInfo>());
  }
  NodeInfo& host = *hosts_[unused_hosts_.back()];
  host = {.name = name, .index = unused_hosts_.back()};
  unused_hosts_.pop_back();
  return *(hosts_by_name_[name] = &host);
}

ResourceQuotaLimit Book::LimitOf(const std::string& ns) const {
  ResourceQuotaLimit limit;
  if (const Namespace* const entry = Find(namespaces_, ns)) {
    for (const auto& [uid, quota] : entry->quotas) {
      Tighten(limit.memory, quota.memory);
      Tighten(limit.cores, quota.cores);
    }
  }
  return limit;
}

ResourceQuotaLimit Book::BudgetOf(const std::string& ns) const {
  ResourceQuotaLimit left = LimitOf(ns);
  if (left.memory) left.memory = std::max(MiB{}, *left.memory - namespaces_.at(ns).use.memory);
  if (left.cores) left.cores = std::max(Percent{}, *left.cores - namespaces_.at(ns).use.cores);
  return left;
}

bool Book::OthersLeanOn(const std::string& ns) const {
  const Namespace* const entry = Find(namespaces_, ns);
  return far_leaning_pods_ > 0 || (entry != nullptr && entry->leaning_pods > 0);
}

void Book::Claim(PodInfo& tenant, NodeInfo& host, std::string allocated, PodState stage) {
  Release(tenant);
  tenant.host = &host;
  tenant.allocated = std::move(allocated);
  tenant.stage = stage;
  host.tenants.push_back(&tenant);
  host.weakest.reset();
  Weigh(tenant);
  Count(tenant, +1);
}

void Book::SetStage(PodInfo& tenant, PodState stage) {
  Count(tenant, -1);
  tenant.stage = stage;
  Count(tenant, +1);
}

void Book::Release(PodInfo& tenant) {
  Count(tenant, -1);
  if (tenant.host != nullptr) {
    std::erase(tenant.host->tenants, &tenant);
    tenant.host->weakest.reset();
  }
  tenant.host = nullptr;
  tenant.allocated.clear();
  tenant.loads.clear();
  tenant.charges.clear();
  tenant.stage = PodState::kWaiting;
}

void Book::SetCharges(PodInfo& tenant, std::vector<Charge> charges) {
  CountCharges(tenant, -1);
  tenant.charges = std::move(charges);
  CountCharges(tenant, +1);
}

void Book::SetLeaving(PodInfo& tenant, Time leaves_by) {
  CountCharges(tenant, -1);
  tenant.leaves_by = leaves_by;
  CountCharges(tenant, +1);
  if (tenant.host != nullptr) tenant.host->weakest.reset();
}

void Book::Count(const PodInfo& tenant, int sign) {
  if (tenant.host == nullptr) return;
  NodeInfo& host = *tenant.host;
  CountCharges(tenant, sign);
  Add(host.claimed, tenant, sign);
  if (tenant.stage >= PodState::kAssumed) Add(host.firm, tenant, sign);
  if (tenant.requirements->soft_constraints.in_namespace)
    namespaces_[tenant.name.ns].leaning_pods += sign;
  if (tenant.requirements->soft_constraints.everywhere) far_leaning_pods_ += sign;
  if (tenant.allocated.empty()) return;
  Summarise(host);
  QuotaUse& use = namespaces_[tenant.name.ns].use;
  use.memory.count += sign * tenant.use.memory.count;
  use.cores.count += sign * tenant.use.cores.count;
}

void Book::ForgetUnused() {
  for (const auto& host : hosts_) {
    if (host->name.empty() || !host->uid.empty() || !host->tenants.empty()) continue;
    hosts_by_name_.erase(host->name);
    unused_hosts_.push_back(host->index);
    *host = {.index = host->index};
  }
  std::erase_if(namespaces_, [](const auto& entry) {
    const Namespace& ns = entry.second;
    return ns.quotas.empty() && ns.leaning_pods == 0 && ns.use.memory == MiB{} &&
           ns.use.cores == Percent{};
  });
}

}  // namespace amvgpu
