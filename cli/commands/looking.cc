// gpus, top, explain and doctor.
#include <thread>

#include "base/collections.h"
#include "base/text.h"
#include "cli/commands/contexts.h"
#include "console/live/inspection.h"
#include "console/queries/queries.h"
#include "console/views/cards.h"

namespace amvgpu::console {
namespace {

StatusOr<Exit> ShowCardsOfContexts(const Call& call) {
  if (call.IsOn("watch"))
    return BadUsage("--watch takes one context; the dashboard follows several");
  const auto query = [](const Call& single) -> StatusOr<json::value> {
    ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(single));
    const CardFilter filter{single.Operand(0),
                            single.IsOn("all-namespaces") ? "" : single.Value("namespace")};
    session->MeasureUse(SplitList(filter.node));
    return session->Look([&](const ClusterView& cluster) { return GpusView(cluster, filter); });
  };
  ASSIGN_OR_RETURN(const json::value view, AskContexts(call, query));
  return UnlessIncomplete(view, Show(call, view, GpusPage, "No GPU was found."));
}

StatusOr<Exit> ShowCards(const Call& call, Page page, bool is_namespaced) {
  const bool watches = call.IsOn("watch");
  ASSIGN_OR_RETURN(const auto session,
                   ConnectAndLoad(call, watches ? Session::Keep::kCurrent : Session::Keep::kOnce));
  const bool in_one_namespace =
      !call.IsOn("all-namespaces") && (is_namespaced || call.Has("namespace"));
  const CardFilter filter{call.Operand(0), in_one_namespace ? session->ns() : ""};
  if (session->Look([&](const ClusterView& it) {
        return !filter.node.empty() && it.sees_nodes && !it.nodes.contains(filter.node);
      }))
    return NoSuchNode(filter.node);
  const std::string if_empty =
      in_one_namespace
          ? fmt::format("No pod of namespace {} holds a GPU. -A shows all namespaces.", filter.ns)
      : is_namespaced ? "No pod holds a GPU."
                      : "No GPU is registered. `kubectl amvgpu doctor` says why.";

  for (json::value shown;; std::this_thread::sleep_for(SecondsOf(call, "interval", 2))) {
    if (!shown.is_null()) session->RenewOwnProject();
    session->MeasureUse(SplitList(filter.node));
    const json::value view =
        session->Look([&](const ClusterView& cluster) { return GpusView(cluster, filter); });
    if (!watches) return Show(call, view, page, if_empty);
    // The mirrors would keep their last state in silence.
    RETURN_IF_ERROR(session->client().Get("/version", kube::Soon()).status());
    if (view == shown) continue;
    const bool redraws = IsTerminal() && !WantsDocument(call);
    RETURN_IF_ERROR(Print(redraws                          ? "\033[H\033[2J"
                          : shown.is_null()                ? ""
                          : call.Value("output") == "yaml" ? "---\n"
                                                           : "\n"));
    RETURN_IF_ERROR(Show(call, view, page, if_empty).status());
    shown = view;
  }
}

StatusOr<ObjectKey> ParseSubject(const std::string& word) {
  const size_t slash = word.find('/');
  const std::string kind =
      slash == std::string::npos ? "pod" : ToLower(word.substr(0, std::min(slash, word.find('.'))));
  const std::string name = word.substr(slash + 1);
  if (kind == "pod" || kind == "pods" || kind == "po") return ObjectKey{"Pod", "", name};
  for (const OwnerKind& owner : kOwnerKinds) {
    if (kind == ToLower(owner.kind) || kind == ToLower(owner.kind) + "s" ||
        (kind == "deploy" && owner.kind == std::string_view("Deployment")))
      return ObjectKey{owner.kind, "", name};
  }
  if (kind.empty() || name.empty() || Mentions(name, "/"))
    return BadUsage(Quote(word) +
                    " is not a pod, or an owner such as job/NAME; give the namespace with -n");
  return ObjectKey{kind, "", name};
}

StatusOr<Exit> Explain(const Call& call) {
  ASSIGN_OR_RETURN(ObjectKey subject, ParseSubject(call.Operand(0)));
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  subject.ns = session->ns();
  RETURN_IF_ERROR(session->LoadOwners(Session::Keep::kOnce));
  session->ResolveOwners(subject.ns);
  ASSIGN_OR_RETURN(const json::value view, QueryExplain(*session, subject, /*measures_use=*/true));
  RETURN_IF_ERROR(Show(call, view, ExplainPage).status());
  return Contains(std::array{"Running", "Finished"}, AsString(At(view, {"state"})))
             ? Exit::kDone
             : Exit::kTrouble;
}

StatusOr<Exit> Doctor(const Call& call) {
  const std::string node = call.Value("node");
  if ((call.Has("inspect") || call.IsOn("probe")) && node.empty())
    return BadUsage("--inspect and --probe need --node");
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  ASSIGN_OR_RETURN(Findings findings, QueryDoctor(*session, node));
  if (call.Has("inspect")) findings.push_back(InspectNode(*session, node, call.Value("inspect")));
  if (call.IsOn("probe")) {
    for (Finding& finding :
         ProbeNode(*session, node, call.Value("probe-image", "rocm/dev-ubuntu-24.04")))
      findings.push_back(std::move(finding));
  }
  RETURN_IF_ERROR(Show(call, DoctorView(findings), DoctorPage).status());
  return FindBy(findings, &Finding::result, Finding::Result::kProblem) == nullptr ? Exit::kDone
                                                                                  : Exit::kTrouble;
}

}  // namespace

Commands LookingCommands() {
  const Flags watching =
      WithOutputFlags({{"all-namespaces", "", "Of all namespaces", 'A'},
                       {"watch", "", "Keep showing changes", 'w'},
                       SecondsFlag("interval", "Between looks with --watch (default: 2s)")});
  return {
      {"gpus", "[NODE]", "Show each card: what is booked and used, its health and mode",
       "A bar is solid for what is used, and shaded for what is only booked. With -n, it shows "
       "the\ncards that this namespace holds.",
       WithContextsFlags(watching),
       [](const Call& call) {
         return NamesSeveralContexts(call) ? ShowCardsOfContexts(call)
                                           : ShowCards(call, GpusPage, /*is_namespaced=*/false);
       }},
      {"top", "[NODE]", "Show each pod's slices and their use",
       "A slice is Idle if it holds no GPU memory, or has computed nothing for ten seconds. After "
       "a +\n"
       "comes the unbooked memory that it may burst into.",
       watching, [](const Call& call) { return ShowCards(call, TopPage, /*is_namespaced=*/true); }},
      {"explain", "POD", "Say why a pod waits or has failed, or what it has",
       "POD may also be an owner of any kind, such as job/train. The exit status is 3 "
       "unless it\nruns or has finished.",
       WithOutputFlags(), Explain},
      {"doctor", "", "Check the cluster, before and after installing",
       "The exit status is 3 if it finds a problem. Warnings leave it at 0.",
       WithOutputFlags(
           {{"node", "NODE", "Check only this node"},
            {"probe", "", "Run a small pod there that tests each allocator, the mask and dmem"},
            {"probe-image", "IMAGE",
             "Its image, with HIP and glibc 2.35 or later (default: rocm/dev-ubuntu-24.04)"},
            {"inspect", "IMAGE",
             "Before installing: look at the node's driver, from amvgpu's image"}}),
       Doctor}};
}

}  // namespace amvgpu::console
