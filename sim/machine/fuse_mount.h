#pragma once

#include <memory>
#include <string>

struct fuse_operations;  // NOLINT(readability-identifier-naming)

namespace amvgpu::sim {

// Files whose reads and writes the simulator answers: a plain file could not refuse a write.
// Nothing is cached. This process must not use the mount itself.
class FuseMount {
 public:
  // The operations get `context` from Context(). Throws if FUSE cannot be used.
  FuseMount(const std::string& folder, const fuse_operations& operations, void* context);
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
