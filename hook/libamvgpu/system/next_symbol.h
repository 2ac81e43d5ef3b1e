#pragma once

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

// The function that `name` would mean without this library: another preload's, or libc's.
// Unlike dlsym it takes no lock, allocates nothing and needs no libdl, so it is safe inside an
// allocator's start-up, a signal handler and a forked child.
void* FindNextSymbol(const char* name);

// One of several definitions among all libraries that come after this one, counted from 0. Safe
// while other threads unload libraries, and so it takes the loader's lock.
void* FindDefinition(const char* name, int number);

// Looks its function up on first use.
template <typename Function>
struct NextSymbol {
  const char* name;
  const char* other_name = nullptr;  // for a libc that lacks the first
  void* address = nullptr;

  // Null if nobody defines it.
  Function* get() {
    void* found = __atomic_load_n(&address, __ATOMIC_RELAXED);
    return reinterpret_cast<Function*>(found != nullptr ? found : Find());
  }

  [[gnu::noinline]] void* Find() {
    void* found = FindNextSymbol(name);
    if (found == nullptr && other_name != nullptr) found = FindNextSymbol(other_name);
    Store(address, found);
    return found;
  }
};

}  // namespace amvgpu::hook
