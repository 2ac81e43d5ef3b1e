// zones, and the orders for a node's cards.
#include "base/collections.h"
#include "base/text.h"
#include "cli/commands/common.h"
#include "console/actions/cards.h"
#include "console/actions/drain.h"
#include "console/actions/partition.h"
#include "console/actions/projects.h"
#include "console/views/notes.h"
#include "console/views/summaries.h"

namespace amvgpu::console {
namespace {

using Phase = Progress::Phase;

void Tell(const std::string& news) { fmt::print(stderr, "{}\n", Printable(news)); }

StatusOr<Exit> Zones(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  ASSIGN_OR_RETURN(const json::value view, session->Look(ZonesView));
  return Show(call, view, ZonesPage, "The cluster has no nodes.");
}

StatusOr<Exit> Assign(const Call& call, const std::string& project,
                      const std::vector<std::string>& nodes) {
  std::map<std::string, std::string> projects;
  for (const std::string& node : nodes) projects[node] = project;
  return ActOnProjects(call, [&](kube::Client& client) { return AssignNodes(client, projects); });
}

json::object ToJson(const PartitionPreview& preview) {
  json::array cards;
  for (const auto& [board, progress, pods] : preview.steps) {
    json::array names;
    for (const PodName& pod : pods) names.emplace_back(pod.Text());
    const std::string_view plan = progress.phase == Phase::kDraining  ? "Switch"
                                  : progress.phase <= Phase::kApplied ? "Keep"
                                                                      : NameOf(progress.phase);
    cards.push_back(json::object{{"address", board.address},
                                 {"profile", board.modes.current.Text()},
                                 {"wanted", progress.wanted.Text()},
                                 {"plan", plan},
                                 {"detail", progress.message},
                                 {"pods", std::move(names)}});
  }
  return json::object{{"declaration", preview.declaration.Text()}, {"cards", std::move(cards)}};
}

StatusOr<Exit> Partition(const Call& call) {
  PartitionOrder order{call.Operand(0), call.All("card")};
  if (call.Operand(1) != "none") {
    const StatusOr<Profile> profile = ParseProfile(call.Operand(1));
    if (!profile.ok()) return BadUsage(Message(profile.status()));
    order.profile = *profile;
  }
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call, Session::Keep::kCurrent));
  RETURN_IF_ERROR(GetNode(session->client(), order.node).status());
  session->MeasureUse({order.node});  // for the holders of whole GPUs
  ASSIGN_OR_RETURN(const PartitionPreview preview, session->Look([&](const ClusterView& cluster) {
    return PreviewPartition(cluster, order);
  }));
  json::object view = ToJson(preview);
  view["notes"] = session->Look(NotesOn);
  RETURN_IF_ERROR(Show(call, view, PartitionPage).status());
  if (call.IsOn("evict") && !preview.sees_holders)
    return Invalid(
        "--evict cannot tell which pods hold these cards; drain them yourself, or set "
        "dp.partitionEviction");

  const auto some_are = [&](Phase phase) {
    return FindIf(preview.steps, [&](const auto& it) { return it.progress.phase == phase; }) !=
           nullptr;
  };
  if (!order.profile.empty() && some_are(Phase::kRefused))
    return Invalid("a card cannot take this mode, so nothing was changed");
  if (!order.profile.empty() && !some_are(Phase::kApplied) && !some_are(Phase::kDraining) &&
      !some_are(Phase::kNeedsReload))
    return Invalid("no card of {} has partition modes", order.node);
  if (call.IsOn("dry-run")) return Exit::kDone;

  RETURN_IF_ERROR(DeclarePartition(*session, order));
  Tell(order.profile.empty() ? "The declaration is withdrawn."
                             : "Declared. The plugin goes on with it if you interrupt this.");
  if (order.profile.empty() || call.IsOn("no-wait")) return Exit::kDone;
  ASSIGN_OR_RETURN(
      const std::vector<Phase> phases,
      FollowPartition(*session, order, preview,
                      {After(SecondsOf(call, "timeout", 3600)), call.IsOn("evict"), Tell}));
  return Contains(phases, Phase::kFailed) || Contains(phases, Phase::kRefused) ? Exit::kFailed
                                                                               : Exit::kDone;
}

StatusOr<Exit> Cordon(const Call& call, bool on) {
  return Act(call, [&](kube::Client& client) {
    return SetCordon(client, call.Operand(0), call.OperandsFrom(1), on);
  });
}

StatusOr<Exit> DrainCards(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call, Session::Keep::kCurrent));
  const DrainOrder order{.node = call.Operand(0),
                         .cards = call.OperandsFrom(1),
                         .force = call.IsOn("force"),
                         .dry_run = call.IsOn("dry-run"),
                         .deadline = After(SecondsOf(call, "timeout", 600)),
                         .tell = Tell};
  RETURN_IF_ERROR(Drain(*session, order));
  RETURN_IF_ERROR(Print(fmt::format("{} of node/{} drained{}\n", Printable(Join(order.cards, ", ")),
                                    order.node, order.dry_run ? " (dry run)" : "")));
  return Exit::kDone;
}

StatusOr<Exit> ClearFault(const Call& call) {
  return Act(call, [&](kube::Client& client) {
    return ClearFaults(client, call.Operand(0), call.OperandsFrom(1));
  });
}

}  // namespace

Commands NodeCommands() {
  const char* const naming =
      "A CARD is a PCI address, ADDRESS/N for one partition, or an id from `gpus -o wide` "
      "or\namd-smi.";
  return {
      {"zones", "", "Show the nodes of each zone, with their states and projects", "",
       WithOutputFlags(), Zones},
      {"zones assign",
       "PROJECT NODE...",
       "Keep these nodes' GPUs for one project",
       "Pods that already run there are not evicted. It warns if another project can then no "
       "longer reach\nits quota.",
       {},
       [](const Call& call) { return Assign(call, call.Operand(0), call.OperandsFrom(1)); }},
      {"zones release",
       "NODE...",
       "Let these nodes serve all projects again",
       "",
       {},
       [](const Call& call) { return Assign(call, "", call.operands); }},
      {"partition", "NODE MODE", "Divide a node's cards in hardware, and show the progress",
       "MODE is spx, dpx, tpx, qpx or cpx, or with a memory mode such as cpx_nps4. `none` "
       "withdraws the\ndeclaration. A card is switched once its pods have ended; the other "
       "cards keep working.",
       WithOutputFlags({{"card", "CARD", "Only this card; may be repeated"},
                        DryRunFlag("Show the plan, and change nothing"),
                        {"evict", "", "Evict the cards' pods, within their disruption budgets"},
                        {"no-wait", "", "Return once the mode is declared"},
                        SecondsFlag("timeout", "How long to follow it (default: 1h)")}),
       Partition},
      {"cordon",
       "NODE CARD...",
       "Keep new pods off these cards",
       naming,
       {},
       [](const Call& call) { return Cordon(call, true); }},
      {"drain",
       "NODE CARD...",
       "Cordon these cards, and evict their pods",
       std::string(naming) + "\nEvictions heed disruption budgets, and are tried again until "
                             "--timeout. If pods remain, it lists\nthem and exits with status 1. "
                             "The cards stay cordoned until `uncordon`.",
       {{"force", "", "Also evict pods that no controller replaces"},
        DryRunFlag("Show what it would evict, and change nothing"),
        SecondsFlag("timeout", "How long to wait for the pods to go (default: 10m)")},
       DrainCards},
      {"uncordon",
       "NODE CARD...",
       "Let these cards take pods again",
       naming,
       {},
       [](const Call& call) { return Cordon(call, false); }},
      {"clear-fault",
       "NODE CARD...",
       "Put cards with a lasting fault back in service",
       naming,
       {},
       ClearFault}};
}

}  // namespace amvgpu::console
