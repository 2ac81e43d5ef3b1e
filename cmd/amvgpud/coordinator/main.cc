// The program that `amvgpud coordinator` becomes, with the same arguments.
#include "cmd/amvgpud/run.h"
#include "coordinator/coordinator.h"

namespace amvgpu {
namespace {

Status Run(const Command& command) {
  if (command.kind != Command::Kind::kCoordinator)
    return Invalid("this program is only a part of `amvgpud coordinator`; run amvgpud instead");
  return RunCoordinator(command.coordinator, PrepareToWaitForStop());
}

}  // namespace
}  // namespace amvgpu

int main(int argc, char** argv) { return amvgpu::RunCommand(argc, argv, amvgpu::Run); }
