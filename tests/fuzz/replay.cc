// replay TARGET FILE: runs one input. A refusal is printed, and gives status 1.
// With no arguments it lists the targets.
#include "base/files.h"
#include "tests/fuzz/targets.h"

int main(int argc, char** argv) {
  const amvgpu::fuzz::Target target = amvgpu::fuzz::Choose(argc == 3 ? argv[1] : "");
  const amvgpu::Status status = target(amvgpu::ReadFile(argv[2], size_t{1} << 30).value());
  fmt::print("{}\n", status.ok() ? "ok" : amvgpu::Message(status));
  return status.ok() ? 0 : 1;
}
