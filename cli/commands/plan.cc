#include "cli/commands/plan.h"

#include <cstdio>

#include "cli/text/plan_report.h"
#include "cli/text/table.h"
#include "console/plan/object_store.h"

namespace amvgpu::console {

StatusOr<std::string> RunPlan(PlanOptions options) {
  ObjectStore store(options.settings);
  // The cluster has taken its own objects, so warnings about them would only be noise.
  if (std::vector<std::string> ignored; !options.start.empty())
    RETURN_IF_ERROR(store.Step(std::move(options.start), ignored));
  for (const std::string& file : options.files) {
    std::vector<std::string> warnings;
    StatusOr<std::vector<Manifest>> manifests = ReadManifests(file, warnings);
    const Status status =
        manifests.ok() ? store.Step(*std::move(manifests), warnings) : manifests.status();
    for (const std::string& warning : warnings)
      fmt::print(stderr, "warning: {}\n", Printable(warning));
    if (!status.ok()) return Status(status.code(), Printable(Message(status)));
  }
  return options.output == "json" ? ReportAsJson(store.planner()) : ReportAsTables(store.planner());
}

}  // namespace amvgpu::console
