#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct fuse_operations;  // NOLINT(readability-identifier-naming)

namespace amvgpu::sim {

// Files whose reads and writes the simulator answers: a plain file could not refuse a write.
// No content or attribute is cached. This process must not use the mount itself.
class FuseMount {
 public:
  // Who checks that a path exists, and that the caller may use it. The kernel does so with two
  // requests for each part of the path. The operations do so with one, but must then include open,
  // opendir and access.
  enum class PathCheck : std::uint8_t { kByKernel, kByOperations };

  // The operations get `context` from Context(). Throws if FUSE cannot be used.
  FuseMount(const std::string& folder, const fuse_operations& operations, void* context,
            PathCheck check = PathCheck::kByKernel);
  ~FuseMount();

  static void* Context();

  // Call ServeOneRequest when this is readable.
  int fd() const;
  void ServeOneRequest();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace amvgpu::sim
