#include "console/views/clusters.h"

#include <absl/strings/numbers.h>

#include <cmath>
#include <set>

#include "base/text.h"
#include "console/views/summaries.h"

namespace amvgpu::console {
namespace {

// A Project's amounts are text.
double NumberIn(const json::value& value) {
  double number = 0;
  return absl::SimpleAtod(AsText(value), &number) ? number : 0;
}

void AddTo(json::object& sums, std::string_view key, const json::value& more) {
  const json::value* const known = sums.if_contains(key);
  if (more.is_int64() && (known == nullptr || known->is_int64())) {
    sums[key] = (known == nullptr ? 0 : known->get_int64()) + more.get_int64();
  } else {
    sums[key] =
        std::round(((known == nullptr ? 0 : NumberIn(*known)) + NumberIn(more)) * 1e6) / 1e6;
  }
}

void AddNumbers(json::object& sums, const json::value& entry) {
  for (const auto& [key, value] : AsObject(entry)) {
    if (value.is_number()) AddTo(sums, key, value);
  }
}

void AddQuota(json::object& sums, const json::value& project) {
  for (const char* part : {"ensured", "used", "borrowed"})
    AddTo(sums, fmt::format("{}Gpus", part), NumberIn(At(project, {part, "gpus"})));
}

// The entries of a joined view's list, less those that another context of their cluster has given.
json::array OncePerCluster(const json::value& joined, const char* list) {
  StringMap servers;
  for (const json::value& it : AsArray(At(joined, {"contexts"})))
    servers[AsString(At(it, {"name"}))] = AsString(At(it, {"server"}));
  std::set<std::pair<std::string, std::string>> seen;
  json::array entries;
  for (const json::value& entry : AsArray(At(joined, {list}))) {
    const std::string& server = servers[AsString(At(entry, {"context"}))];
    if (server.empty() || seen.emplace(server, AsString(At(entry, {"name"}))).second)
      entries.push_back(entry);
  }
  return entries;
}

json::array Listed(std::map<std::string, json::object> by_name) {
  json::array list;
  for (auto& [name, sums] : by_name) {
    sums["name"] = name;
    list.push_back(std::move(sums));
  }
  return list;
}

}  // namespace

json::object JoinViews(const std::vector<ContextAnswer>& answers) {
  json::object joined;
  json::array contexts;
  json::array notes;
  for (const auto& [context, view, server] : answers) {
    contexts.push_back({{"name", context},
                        {"server", server},
                        {"answers", view.ok()},
                        {"error", Message(view.status())}});
    if (!view.ok()) {
      notes.emplace_back(fmt::format("Context {} is left out, because it gave no answer: {}",
                                     context, Message(view.status())));
      continue;
    }
    for (const auto& [key, value] : AsObject(*view)) {
      if (key == "notes") {
        for (const std::string& note : AsStrings(value))
          notes.emplace_back(fmt::format("{}: {}", context, note));
      } else if (!value.is_array()) {
        joined[key] = value;
      } else {
        json::array& list = joined.emplace(key, json::array()).first->value().as_array();
        for (const json::value& entry : value.get_array())
          list.emplace_back(AsObject(entry)).as_object()["context"] = context;
      }
    }
  }
  joined["contexts"] = std::move(contexts);
  joined["notes"] = std::move(notes);
  return joined;
}

json::array SumProjects(const json::value& joined) {
  std::map<std::string, json::object> sums;
  for (const json::value& project : OncePerCluster(joined, "projects")) {
    json::object& own = sums[AsString(At(project, {"name"}))];
    AddQuota(own, project);
    for (const char* key : {"running", "waiting"}) AddTo(own, key, At(project, {key}));
    AddTo(own, "clusters", 1);
  }
  return Listed(std::move(sums));
}

json::array SumUsage(const json::value& joined) {
  std::map<std::string, json::object> sums;
  for (const char* list : {"projects", "namespaces"}) {
    for (const json::value& entry : OncePerCluster(joined, list))
      AddNumbers(sums[AsString(At(entry, {"name"}))], entry);
  }
  return Listed(std::move(sums));
}

json::value ClusterSummary(const ClusterView& cluster) {
  const json::value overview = OverviewView(cluster);
  json::array projects = AsArray(At(ProjectsView(cluster), {"projects"}));
  json::object totals = AsObject(At(overview, {"totals"}));
  AddQuota(totals, nullptr);
  // A parent's figures include its children's.
  for (const json::value& project : projects) {
    if (!cluster.projects.contains(AsString(At(project, {"parent"})))) AddQuota(totals, project);
  }
  json::object summary = {{"projects", std::move(projects)}, {"notes", At(overview, {"notes"})}};
  summary["clusters"].emplace_array().push_back(std::move(totals));
  return summary;
}

json::value ClustersView(const std::vector<ContextAnswer>& summaries) {
  json::value view = JoinViews(summaries);
  json::object totals;
  for (const json::value& cluster : OncePerCluster(view, "clusters")) AddNumbers(totals, cluster);
  json::array projects = SumProjects(view);
  json::object& fields = view.as_object();
  fields.emplace("clusters", json::array());
  fields["projects"] = std::move(projects);
  fields["totals"] = std::move(totals);
  return view;
}

}  // namespace amvgpu::console
