// Remedies that change a Project or a ResourceQuota.
#include "base/collections.h"
#include "base/text.h"
#include "console/explain/remedy_search.h"
#include "scheduler/cache/cost.h"

namespace amvgpu::console {
namespace {

json::value WithSpec(json::value project, const char* field, json::value value) {
  json::object spec = AsObject(At(project, {"spec"}));
  spec[field] = std::move(value);
  project.as_object()["spec"] = std::move(spec);
  return project;
}

// `field` is "quota" or "limit".
json::value WithGpus(const json::value& project, const char* field, std::int64_t share) {
  json::object amounts = AsObject(At(project, {"spec", field}));
  amounts["gpus"] = FormatCards(share);
  return WithSpec(project, field, std::move(amounts));
}

// What the Project would use with these pods too, rounded up to a hundredth of a card.
std::int64_t GpusNeeded(const Cache& cache, const Queue& queue,
                        const std::vector<const PodInfo*>& pods) {
  constexpr std::int64_t kStep = kWholeCard / 100;
  std::vector<Device> kinds;
  kinds.reserve(cache.capacity().kinds.size());
  for (const Capacity::Kind& kind : cache.capacity().kinds) kinds.push_back(kind.device);
  std::map<std::string, std::int64_t> used;
  std::map<std::string, std::int64_t> needed;
  for (const Account& account : queue.accounts) {
    if (!account.is_gpu()) continue;
    used[account.resource] += cache.quota_usage().Staying(account);
    needed[account.resource] = 0;
    for (const PodInfo* pod : pods)
      needed[account.resource] += Cost::Estimate(*pod->requirements, kinds).In(account);
  }
  std::int64_t most = 0;
  for (const auto& [resource, share] : used)
    most = std::max(most, (share + needed[resource] + kStep - 1) / kStep * kStep);
  return most;
}

bool OfferAnotherZone(RemedySearch& search) {
  const std::string& name = search.pod().name.ns;
  const json::value* const project = Find(search.cluster().projects, name);
  const std::vector<std::string> own =
      project == nullptr ? std::vector<std::string>() : AsStrings(At(*project, {"spec", "zones"}));
  if (own.empty() || !search.Admits({.projects = {WithSpec(*project, "zones", json::array())}}))
    return false;
  std::set<std::string> zones;
  for (const auto& [node_name, node] : search.cluster().nodes)
    zones.insert(ValueOf(node.labels, search.cache().settings().zone_label));
  const bool has_nodes =
      FindIf(own, [&](const std::string& it) { return zones.contains(it); }) != nullptr;
  search.found.obstacle =
      fmt::format("project {} may use only the zone{} {}{}", name, own.size() == 1 ? "" : "s",
                  Join(own, ", "), has_nodes ? "" : ", where there is no node");
  const auto offer = [&](const std::vector<std::string>& allowed, const std::string& what) {
    return search.Offer({.projects = {WithSpec(*project, "zones", ToJsonArray(allowed))}},
                        {fmt::format("Let project {} use {}.", name, what),
                         fmt::format("kubectl amvgpu project set-quota {} --zones {}", name,
                                     allowed.empty() ? "none" : Join(allowed, ","))});
  };
  for (const std::string& zone : zones) {
    std::vector<std::string> wider = has_nodes ? own : std::vector<std::string>();
    wider.push_back(zone);
    if (!zone.empty() && !Contains(own, zone) && offer(wider, "the zone " + zone)) return true;
  }
  offer({}, "all zones");
  return true;
}

void OfferAssignedNode(RemedySearch& search) {
  constexpr int kMaxTries = 50;
  int tries = 0;
  for (const auto& [name, project] : search.cluster().projects) {
    const std::vector<std::string> nodes = AsStrings(At(project, {"spec", "nodes"}));
    for (const std::string& node : nodes) {
      const NodeInfo* const info = search.cache().FindNode(node);
      if (info == nullptr || Serves(*info, search.pod().name.ns)) continue;
      if (++tries > kMaxTries) return;
      std::vector<std::string> others = nodes;
      std::erase(others, node);
      const ClusterChange change{.projects = {WithSpec(project, "nodes", ToJsonArray(others))}};
      if (!search.Admits(change)) continue;
      search.found.obstacle = fmt::format("node {} is assigned to project {}", node, name);
      search.Offer(change,
                   {"Let that node serve all projects.", "kubectl amvgpu zones release " + node});
      return;
    }
  }
}

// Lets the pod's Project use this share: by its limit, or else by its quota too.
bool OfferGpus(RemedySearch& search, std::int64_t share) {
  const std::string& name = search.pod().name.ns;
  Project raised = search.cache().catalog().projects.at(name);
  const std::string cards = FormatCards(share);
  json::value object = search.cluster().projects.at(name);
  std::string command = "kubectl amvgpu project set-quota " + name;
  if (std::int64_t* const limit = Find(raised.limit, "gpus"); limit != nullptr && *limit < share) {
    *limit = share;
    object = WithGpus(object, "limit", share);
    command += " --limit-gpus " + cards;
    if (search.Offer(
            {.projects = {object}},
            {fmt::format("Raise the limit of project {} to {} GPUs.", name, cards), command}))
      return true;
  }
  if (raised.gpus >= share) return false;
  raised.gpus = share;
  const bool is_allowed =
      CheckProject(raised, search.cache().catalog().projects, search.cache().capacity()).ok();
  return search.Offer(
      {.projects = {WithGpus(object, "quota", share)}},
      {fmt::format("Ensure project {} {} GPUs{}. It then takes the room from those who borrow.",
                   name, cards, is_allowed ? "" : ", after lowering another's quota"),
       fmt::format("{} --gpus {}", command, cards)});
}

}  // namespace

void OfferWiderReach(RemedySearch& search) {
  if (search.found.obstacle.empty() && !OfferAnotherZone(search)) OfferAssignedNode(search);
}

void OfferHigherQuota(RemedySearch& search) {
  const std::string& name = search.pod().name.ns;
  search.Offer({.lifts_resource_quotas = true}, {"Raise the namespace's ResourceQuota.",
                                                 "kubectl describe resourcequota -n " + name});

  const Cache& cache = search.cache();
  const Queue* const queue = search.Members().front()->workload->queue;
  if (queue == nullptr || !cache.catalog().projects.contains(name) ||
      cache.capacity().kinds.empty())
    return;
  // The project's other waiting pods may be ahead of it.
  std::vector<const PodInfo*> all_waiting = cache.NamespaceOf(name).pods;
  std::erase_if(all_waiting, [](const PodInfo* it) { return it->state != PodState::kPending; });
  const std::int64_t for_members = GpusNeeded(cache, *queue, search.Members());
  const std::int64_t for_all = GpusNeeded(cache, *queue, all_waiting);
  if (!OfferGpus(search, for_members) && for_all > for_members) OfferGpus(search, for_all);
}

}  // namespace amvgpu::console
