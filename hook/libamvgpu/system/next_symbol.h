#pragma once

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

// The function that `name` would mean without this library: another preload's, or libc's.
// Unlike dlsym it takes no lock, allocates nothing and needs no libdl, so it is safe inside an
// allocator's start-up, a signal handler and a forked child.
void* FindNextSymbol(const char* name);

// Looks its function up on first use.
template <typename Function>
struct NextSymbol {
  const char* name;
  void* address = nullptr;

  // Null if nobody defines it.
  Function* get() {
    void* found = __atomic_load_n(&address, __ATOMIC_RELAXED);
    if (found == nullptr) Store(address, found = FindNextSymbol(name));
    return reinterpret_cast<Function*>(found);
  }
};

}  // namespace amvgpu::hook
