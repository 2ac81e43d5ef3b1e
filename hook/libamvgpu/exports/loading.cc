// What keeps the hook in front of the libraries that a program loads.
#include "hook/libamvgpu/deep_bind.h"
#include "hook/libamvgpu/exports/export.h"

namespace amvgpu::hook {

void* Dlopen(const char* path, int flags) EXPORT_AS("dlopen");
const char* AsanDefaultOptions() EXPORT_AS("__asan_default_options");

namespace {

constinit NextSymbol<void*(const char*, int)> next_dlopen{"dlopen"};

}  // namespace

// Must end in a tail call: the loader finds the caller's RUNPATH through the return address.
void* Dlopen(const char* path, int flags) {
  constexpr int kDeepBind = 8;
  if ((flags & kDeepBind) != 0 && path != nullptr && BringsInRocm(path)) flags &= ~kDeepBind;
  auto* const next = next_dlopen.get();
  return next != nullptr ? next(path, flags) : nullptr;
}

// AddressSanitizer would stop any program in which another library comes before its own.
const char* AsanDefaultOptions() { return "verify_asan_link_order=0"; }

}  // namespace amvgpu::hook
