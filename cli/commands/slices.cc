// resize, advise and defrag.
#include "base/text.h"
#include "cli/commands/common.h"
#include "console/actions/defrag.h"
#include "console/actions/resize.h"
#include "console/live/snapshot.h"
#include "console/views/advice.h"
#include "model/request.h"

namespace amvgpu::console {
namespace {

StatusOr<int> ParseSliceMemory(const std::string& text) {
  StatusOr<int> mib = ParseWholeNumber(text, 1, kMaxMiB);
  return mib.ok() ? mib : WithContext(mib.status(), "it counts MiB and takes no unit");
}

StatusOr<int> ParseSliceCores(const std::string& text) { return ParseWholeNumber(text, 1, 100); }

StatusOr<Exit> ResizeSlice(const Call& call) {
  if (!call.Has("gpumem") && !call.Has("gpucores"))
    return BadUsage("give --gpumem, --gpucores or both");
  ASSIGN_OR_RETURN(const auto session, Connect(call));
  const std::string name = call.Operand(0);
  ResizeOrder order{.pod = {session->ns(), name.starts_with("pod/") ? name.substr(4) : name},
                    .container = call.Value("container"),
                    .deadline = After(SecondsOf(call, "timeout", 120))};
  if (const auto mib = ParseSliceMemory(call.Value("gpumem")); mib.ok())
    order.size.memory = MiB{*mib};
  if (const auto percent = ParseSliceCores(call.Value("gpucores")); percent.ok())
    order.size.cores = Percent{*percent};
  ASSIGN_OR_RETURN(const std::string done, ResizePod(session->client(), order));
  RETURN_IF_ERROR(Print(Printable(done) + "\n"));
  return Exit::kDone;
}

StatusOr<Exit> AdviseOnSizes(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  session->MeasureUse();
  const std::string ns = call.Has("namespace") && !call.IsOn("all-namespaces") ? session->ns() : "";
  return Show(call, session->Look([&](const ClusterView& it) { return AdviceView(it, ns); }),
              AdvicePage, "No slice is known to be far above its peak use.");
}

StatusOr<Exit> Defragment(const Call& call) {
  ASSIGN_OR_RETURN(const auto session, ConnectAndLoad(call));
  const Settings settings = session->Look(SettingsOf);
  ASSIGN_OR_RETURN(const std::vector<Manifest> snapshot, TakeSnapshot(*session, settings));
  Defragmentation plan = PlanMoves(snapshot, settings, CalendarNow());
  RETURN_IF_ERROR(Show(call, plan.view, MovesPage,
                       "No card can be freed. That needs a card whose pods all have the annotation "
                       "amvgpu.io/movable: "
                       "\"true\", and room for them on other cards that are in use.")
                      .status());
  if (call.IsOn("dry-run")) return Exit::kDone;
  RETURN_IF_ERROR(
      RequestMoves(session->client(), std::move(plan.moves), After(SecondsOf(call, "timeout", 600)),
                   [](const std::string& news) { fmt::print(stderr, "{}\n", Printable(news)); }));
  return Exit::kDone;
}

}  // namespace

Commands SliceCommands() {
  return {
      {"resize",
       "POD",
       "Change the size of a running slice",
       "It returns once the container has the new size. If there is no room or no quota, or the\n"
       "container uses more memory than that, nothing changes and the exit status is 1.",
       {{"container", "CONTAINER", "Needed if several containers have a GPU", 'c'},
        {.name = "gpumem",
         .type = "MIB",
         .help = "The new memory, on each of its GPUs",
         .set = [](const std::string& text) { return ParseSliceMemory(text).status(); }},
        {.name = "gpucores",
         .type = "PERCENT",
         .help = "The new share of each GPU's CUs",
         .set = [](const std::string& text) { return ParseSliceCores(text).status(); }},
        SecondsFlag("timeout", "How long to wait for the new size (default: 2m)")},
       ResizeSlice},
      {"advise", "", "List slices that are far larger than their peak use",
       "It covers all namespaces that you may see, or with -n only one. The peak is sampled every "
       "two\nseconds, so leave a margin for a program with short spikes.",
       WithOutputFlags({{"all-namespaces", "", "Of all namespaces, as by default", 'A'}}),
       AdviseOnSizes},
      {"defrag", "", "Restart movable pods elsewhere, so that whole cards come free",
       "A pod is movable if it or its owner has the annotation amvgpu.io/movable: \"true\". Its "
       "new place is\nreserved first, and its disruption budget is heeded.",
       WithOutputFlags(
           {DryRunFlag("Show the moves, and change nothing"),
            SecondsFlag("timeout", "How long to wait for the pods to go (default: 10m)")}),
       Defragment}};
}

}  // namespace amvgpu::console
