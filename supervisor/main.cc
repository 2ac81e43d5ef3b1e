// amvgpu-supervisor PROGRAM NAME ARGUMENT...: what `amvgpud plugin --supervise` turns into.
#include <fmt/core.h>
#include <malloc.h>

#include "supervisor/supervisor.h"

int main(int argc, char** argv) {
  mallopt(M_ARENA_MAX, 1);
  const amvgpu::StatusOr<int> status =
      argc < 3 ? amvgpu::Invalid("run amvgpud plugin --supervise instead")
               : amvgpu::Supervise(argv[1], argv + 2);
  if (!status.ok()) fmt::print(stderr, "amvgpu-supervisor: {}\n", amvgpu::Message(status.status()));
  return status.value_or(1);
}
