#include "base/files.h"
#include "base/log.h"
#include "cli/commands/common.h"
#include "cli/commands/completion.h"
#include "cmd/kubectl_amvgpu/parser.h"

namespace amvgpu::console {
namespace {

Exit Fail(const Status& status, Exit exit) {
  fmt::print(stderr, "error: {}\n", Printable(Plainly(status)));
  return exit;
}

Exit Run(const std::string& program, const std::vector<std::string>& arguments) {
  // kubectl asks a program of this name to complete its plugin's words.
  const bool is_asked_by_kubectl = program == "kubectl_complete-amvgpu";
  if (is_asked_by_kubectl || (!arguments.empty() && arguments[0] == "__complete"))
    return Print(Complete({arguments.begin() + (is_asked_by_kubectl ? 0 : 1), arguments.end()}))
                   .ok()
               ? Exit::kDone
               : Exit::kFailed;

  const StatusOr<Parsed> parsed = ParseCommandLine(arguments);
  if (!parsed.ok()) return Fail(parsed.status(), Exit::kBadUsage);
  if (parsed->command == nullptr) return Print(parsed->text).ok() ? Exit::kDone : Exit::kFailed;
  const StatusOr<Exit> exit = parsed->command->run(parsed->call);
  return exit.ok() ? *exit
                   : Fail(exit.status(), absl::IsFailedPrecondition(exit.status()) ? Exit::kBadUsage
                                                                                   : Exit::kFailed);
}

}  // namespace
}  // namespace amvgpu::console

int main(int argc, char** argv) {
  amvgpu::log::SetLevel(
      amvgpu::log::Level::kError);  // commands report a lost connection themselves
  return static_cast<int>(amvgpu::console::Run(amvgpu::BaseName(argv[0]), {argv + 1, argv + argc}));
}
