#include "cli/commands/contexts.h"

#include <atomic>
#include <thread>

#include "base/collections.h"
#include "console/views/clusters.h"

namespace amvgpu::console {

Flags WithContextsFlags(Flags more) {
  more.push_back({"contexts", "LIST", "Show these contexts of the kubeconfig together"});
  more.push_back({"all-contexts", "", "Show all of its contexts together"});
  return more;
}

bool NamesSeveralContexts(const Call& call) {
  return call.Has("contexts") || call.IsOn("all-contexts") || call.All("context").size() > 1;
}

StatusOr<StringMap> ContextsInKubeconfig(const Call& call) {
  Call plain = call;
  plain.flags.erase("context");
  ASSIGN_OR_RETURN(const json::value config,
                   ViewKubeconfig(AccessOf(plain), /*only_current=*/false));
  StringMap clusters;
  for (const json::value& entry : AsArray(At(config, {"clusters"})))
    clusters[AsString(At(entry, {"name"}))] = AsString(At(entry, {"cluster", "server"}));
  StringMap servers;
  for (const json::value& entry : AsArray(At(config, {"contexts"})))
    servers[AsString(At(entry, {"name"}))] = clusters[AsString(At(entry, {"context", "cluster"}))];
  if (servers.empty())
    return Invalid("the kubeconfig has no context; set KUBECONFIG, or give --kubeconfig");
  return servers;
}

StatusOr<json::value> AskContexts(const Call& call, const Query& query) {
  constexpr size_t kAtOnce = 8;
  if (!NamesSeveralContexts(call)) return query(call);
  ASSIGN_OR_RETURN(const StringMap known, ContextsInKubeconfig(call));
  std::vector<std::string> names = call.All("context");
  if (call.IsOn("all-contexts")) {
    for (const auto& [name, server] : known) names.push_back(name);
  }
  for (const std::string& name : SplitList(Join(call.All("contexts"), ","))) names.push_back(name);
  std::vector<ContextAnswer> answers;
  for (const std::string& name : names) {
    if (!known.contains(name)) return Invalid("the kubeconfig has no context {}", Quote(name));
    if (FindBy(answers, &ContextAnswer::context, name) == nullptr)
      answers.push_back({name, json::value(), known.at(name)});
  }
  if (answers.empty()) return BadUsage("--contexts names no context");

  std::atomic<size_t> next = 0;
  const auto ask = [&] {
    for (size_t i = 0; (i = next++) < answers.size();) {
      Call single = call;
      single.flags["context"] = {answers[i].context};
      answers[i].view = query(single);
      if (!answers[i].view.ok())
        answers[i].view = Unavailable("{}", Plainly(answers[i].view.status()));
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(kAtOnce, answers.size())) threads.emplace_back(ask);
  threads.clear();
  return json::value(JoinViews(answers));
}

StatusOr<Exit> UnlessIncomplete(const json::value& view, const StatusOr<Exit>& exit) {
  const auto is_silent = [](const json::value& it) { return !IsTrue(At(it, {"answers"})); };
  return exit.ok() && FindIf(AsArray(At(view, {"contexts"})), is_silent) != nullptr ? Exit::kTrouble
                                                                                    : exit;
}

}  // namespace amvgpu::console
