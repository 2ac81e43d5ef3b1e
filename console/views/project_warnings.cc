#include "console/views/project_warnings.h"

#include <algorithm>
#include <set>

#include "api/project.h"
#include "base/collections.h"
#include "base/text.h"
#include "scheduler/cache/survey.h"
#include "scheduler/quota/families.h"
#include "scheduler/scheduler.h"

namespace amvgpu::console {
namespace {

constexpr std::array kProjectResources = {"gpus", "cpu", "memory", "ephemeral-storage"};

std::int64_t AmountIn(const Resources& amounts, const std::string& resource) {
  const std::int64_t* const amount = Find(amounts, resource);
  return amount == nullptr ? 0 : *amount;
}

std::int64_t QuotaOf(const Project& project, const std::string& resource) {
  return resource == "gpus" ? project.gpus : AmountIn(project.quota, resource);
}

// Such as "1 GPU" and "8Gi of memory".
std::string WithUnit(const std::string& resource, std::int64_t amount) {
  const std::string number = FormatProjectAmount(resource, amount);
  if (resource != "gpus") return fmt::format("{} of {}", number, resource);
  return number + (number == "1" ? " GPU" : " GPUs");
}

std::string NameProjects(std::vector<std::string> names) {
  constexpr size_t kMaxNamed = 5;
  const size_t count = names.size();
  names.resize(std::min(count, kMaxNamed));
  return fmt::format("project{} {}{}", count == 1 ? "" : "s", Join(names, ", "),
                     count > kMaxNamed ? fmt::format(" and {} more", count - kMaxNamed) : "");
}

std::string DescribeUnknownZone(const Project& project, const std::string& zone,
                                const std::string& label) {
  return fmt::format(
      "project {} names the zone {}, but no node has that value in its label {}. "
      "`kubectl amvgpu zones` lists the zones.",
      project.name, Quote(zone), label);
}

std::string DescribeMissingParent(const Project& project) {
  return fmt::format(
      "project {} names the parent {}, which does not exist. It is a top-level project until "
      "that is created.",
      project.name, Quote(project.parent));
}

std::string DescribeShortReach(const Project& project, const std::string& why) {
  return fmt::format(
      "project {} is ensured {}, but its zones and the nodes that are assigned to others "
      "leave it less ({}).",
      project.name, WithUnit("gpus", project.gpus), why);
}

// All Projects, on one side of the change.
struct ProjectTree {
  explicit ProjectTree(const ProjectObjects& objects) {
    for (const auto& [name, object] : objects) written[name] = ReadProject(object);
    families = DivideAmongChildren(written);
  }

  std::vector<std::string> ChildrenOf(const std::string& name) const {
    const auto* const children = Find(families.children, name);
    return children == nullptr ? std::vector<std::string>() : *children;
  }

  // Nobody borrows cpu, memory or storage until some Project has a quota of it.
  bool Rations(const std::string& resource) const {
    return FindIf(written, [&](const auto& it) {
             return resource == "gpus" || it.second.quota.contains(resource);
           }) != nullptr;
  }

  Projects written;
  Families families;
};

// What a namespace or a family uses, against what it is ensured or allowed.
struct Standing {
  std::int64_t used = 0;
  std::int64_t bound = kBoundless;

  std::int64_t excess() const { return std::max<std::int64_t>(0, used - bound); }
};

struct Standings {
  Standing own_quota;  // of the namespace alone
  Standing family_quota;
  Standing limit;
};

class ChangeReview {
 public:
  ChangeReview(const ProjectObjects& before, const ProjectObjects& after)
      : before_(before), after_(after) {
    // A parent's status includes its children's use, which may move to another family.
    for (const auto& [name, object] : before) {
      const json::object as_spec = {{"quota", At(object, {"status", "used"})}};
      const Project used = ReadProject(json::object{{"spec", as_spec}});
      const std::string& parent = before_.families.own.at(name).parent;
      for (const char* resource : kProjectResources) {
        own_use_[name][resource] += QuotaOf(used, resource);
        if (!parent.empty()) own_use_[parent][resource] -= QuotaOf(used, resource);
      }
    }
  }

  void CheckZones(const std::map<std::string, NodeView>& nodes, const std::string& label) {
    std::set<std::string> zones;
    for (const auto& [name, node] : nodes) zones.insert(ValueOf(node.labels, label));
    for (const auto& [name, project] : after_.written) {
      const Project* const old = Find(before_.written, name);
      for (const std::string& zone : project.zones) {
        if (!zones.contains(zone) && (old == nullptr || !Contains(old->zones, zone)))
          warnings_.push_back(DescribeUnknownZone(project, zone, label));
      }
    }
  }

  void CheckParents() {
    for (const auto& [name, project] : after_.written) {
      if (project.parent.empty() || after_.written.contains(project.parent)) continue;
      const Project* const old = Find(before_.written, name);
      if (before_.written.contains(project.parent)) {
        Warn(
            "project {0} has lost its parent {1}, and is now a top-level project. Give it another "
            "parent, or run `kubectl amvgpu project set-quota {0} --parent none`.",
            name, project.parent);
      } else if (old == nullptr || old->parent != project.parent) {
        warnings_.push_back(DescribeMissingParent(project));
      }
    }
  }

  void CheckReach(const std::map<std::string, std::string>& earlier,
                  const std::map<std::string, std::string>& now) {
    for (const auto& [name, why] : now) {
      if (!earlier.contains(name))
        warnings_.push_back(DescribeShortReach(after_.written.at(name), why));
    }
  }

  void CheckQuotaLeftOut(const std::string& resource) {
    for (const auto& [name, project] : after_.written) {
      const Project* const earlier = Find(before_.written, name);
      if (!project.quota.contains(resource) &&
          (earlier == nullptr || earlier->quota.contains(resource)))
        Warn(
            "project {0} has no {1} quota, and others have one. Its pods without GPUs borrow all "
            "of "
            "their {1}, and may be pre-empted. To protect them, set --{1}.",
            name, resource);
    }
  }

  void CheckFirstQuota(const std::string& resource) {
    if (resource == "gpus" || !after_.Rations(resource)) return;
    if (before_.Rations(resource)) return CheckQuotaLeftOut(resource);
    std::vector<std::string> others;
    for (const auto& [name, project] : after_.written) {
      if (!project.quota.contains(resource)) others.push_back(name);
    }
    if (!others.empty())
      Warn(
          "this is the first {0} quota. In {1}, pods without GPUs now borrow all of their {0}, and "
          "may be pre-empted. To protect them, set --{0} there too.",
          resource, NameProjects(others));
  }

  void CheckUse(const std::string& resource) {
    for (const auto& [name, project] : after_.written) CheckUseOf(name, resource);
    if (resource != "gpus" || !after_.Rations(resource)) return;
    for (const auto& [name, project] : before_.written) {
      const std::int64_t used = OwnUse(name, resource);
      if (!after_.written.contains(name) && used > 0 && project.gpus > 0)
        Warn("namespace {} still uses {}. Its pods now borrow, and may be pre-empted.", name,
             WithUnit(resource, used));
    }
  }

  std::vector<std::string> warnings() && { return std::move(warnings_); }

 private:
  template <typename... Arguments>
  void Warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    warnings_.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  std::int64_t OwnUse(const std::string& name, const std::string& resource) const {
    const Resources* const use = Find(own_use_, name);
    return use == nullptr ? 0 : std::max<std::int64_t>(0, AmountIn(*use, resource));
  }

  Standing FamilyStanding(const ProjectTree& tree, const std::string& name,
                          const std::string& resource) const {
    Standing sum{OwnUse(name, resource), QuotaOf(tree.families.own.at(name), resource)};
    for (const std::string& child : tree.ChildrenOf(name)) {
      const Standing part = FamilyStanding(tree, child, resource);
      sum.used += part.used;
      sum.bound += part.bound;
    }
    return sum;
  }

  Standings StandingsOf(const ProjectTree& tree, const std::string& name,
                        const std::string& resource) const {
    Standings standings;
    const Project* const own = Find(tree.families.own, name);
    if (own == nullptr) return standings;
    const Standing family = FamilyStanding(tree, name, resource);
    if (const std::int64_t* const limit = Find(own->limit, resource))
      standings.limit = {family.used, *limit};
    if (tree.Rations(resource)) {
      standings.own_quota = {OwnUse(name, resource), QuotaOf(*own, resource)};
      standings.family_quota = family;
    }
    return standings;
  }

  void CheckUseOf(const std::string& name, const std::string& resource) {
    const Standings was = StandingsOf(before_, name, resource);
    const Standings is = StandingsOf(after_, name, resource);
    const bool is_parent = after_.families.children.contains(name);
    const std::string family_uses =
        fmt::format("project {} {} {}", name, is_parent ? "and its children use" : "uses",
                    WithUnit(resource, FamilyStanding(after_, name, resource).used));
    const auto format = [&](std::int64_t amount) { return FormatProjectAmount(resource, amount); };

    if (is.limit.excess() > was.limit.excess())
      Warn("{}, which is above the limit of {}. New workloads wait until the use has dropped.",
           family_uses, format(is.limit.bound));
    // A project that has lost its last child must not be compared with its former family.
    const Standing& earlier = is_parent ? was.family_quota : was.own_quota;
    if (is.family_quota.excess() > earlier.excess()) {
      Warn("{}, but the quota is {}. The rest is borrowed, and may be pre-empted.", family_uses,
           format(is.family_quota.bound));
    } else if (is_parent && is.own_quota.excess() > was.own_quota.excess()) {
      Warn(
          "namespace {0} uses {1}, but the children of project {0} leave it only {2}. The rest is "
          "borrowed, and may be pre-empted.",
          name, WithUnit(resource, is.own_quota.used), format(is.own_quota.bound));
    }
  }

  const ProjectTree before_;
  const ProjectTree after_;
  std::map<std::string, Resources> own_use_;  // by Project, without its children's
  std::vector<std::string> warnings_;
};

std::map<std::string, std::string> OutOfReachOn(const ProjectObjects& projects,
                                                const std::map<std::string, NodeView>& nodes,
                                                const Settings& settings) {
  Scheduler scheduler(settings);
  for (const auto& [name, node] : nodes) scheduler.UpdateNode(node).IgnoreError();
  for (const auto& [name, project] : projects) scheduler.UpdateObject("Project", project);
  return OutOfReach(scheduler.SyncedCache());
}

}  // namespace

std::vector<std::string> ProjectWarnings(const ProjectObjects& before, const ProjectObjects& after,
                                         const std::map<std::string, NodeView>& nodes,
                                         const Settings& settings) {
  ChangeReview review(before, after);
  review.CheckZones(nodes, settings.zone_label);
  review.CheckParents();
  review.CheckReach(OutOfReachOn(before, nodes, settings), OutOfReachOn(after, nodes, settings));
  for (const char* resource : kProjectResources) {
    review.CheckFirstQuota(resource);
    review.CheckUse(resource);
  }
  return std::move(review).warnings();
}

std::multimap<std::string, std::string> UnmetExpectations(const Cache& cache) {
  const Projects& projects = cache.catalog().projects;
  std::multimap<std::string, std::string> warnings;
  for (const auto& [name, project] : projects) {
    if (!project.parent.empty() && !projects.contains(project.parent))
      warnings.emplace(name, DescribeMissingParent(project));
  }
  if (projects.empty() || cache.nodes().empty()) return warnings;  // nodes may follow
  const std::string& label = cache.settings().zone_label;
  std::set<std::string> zones;
  bool has_assigned_nodes = false;
  for (const auto& node : cache.nodes()) {
    zones.insert(ValueOf(node->labels, label));
    has_assigned_nodes |= !node->project.empty();
  }
  const std::map<std::string, std::string> out_of_reach = OutOfReach(cache);
  for (const auto& [name, project] : projects) {
    for (const std::string& zone : project.zones) {
      if (!zones.contains(zone)) warnings.emplace(name, DescribeUnknownZone(project, zone, label));
    }
    const std::string* const why = Find(out_of_reach, name);
    if (why != nullptr && (has_assigned_nodes || !project.zones.empty()))
      warnings.emplace(name, DescribeShortReach(project, *why));
  }
  return warnings;
}

}  // namespace amvgpu::console
