// Every way in which libc opens a file, so that sysfs shows the slice.
#include <fcntl.h>

#include "hook/libamvgpu/driver/sysfs.h"
#include "hook/libamvgpu/exports/export.h"

namespace amvgpu::hook {

void* Fopen(const char* path, const char* mode) EXPORT_AS("fopen");
void* Fopen64(const char* path, const char* mode) EXPORT_AS("fopen64");
int Open(const char* path, int flags, unsigned mode) EXPORT_AS("open");
int Open64(const char* path, int flags, unsigned mode) EXPORT_AS("open64");
int OpenAt(int folder, const char* path, int flags, unsigned mode) EXPORT_AS("openat");
int OpenAt64(int folder, const char* path, int flags, unsigned mode) EXPORT_AS("openat64");
// What a program calls if it was compiled with _FORTIFY_SOURCE.
int CheckedOpen(const char* path, int flags) EXPORT_AS("__open_2");
int CheckedOpen64(const char* path, int flags) EXPORT_AS("__open64_2");
int CheckedOpenAt(int folder, const char* path, int flags) EXPORT_AS("__openat_2");
int CheckedOpenAt64(int folder, const char* path, int flags) EXPORT_AS("__openat64_2");

namespace {

using StreamOpener = NextSymbol<void*(const char*, const char*)>;
using Opener = NextSymbol<int(const char*, int, ...)>;
using RelativeOpener = NextSymbol<int(int, const char*, int, ...)>;

// musl has only the plain names.
constinit StreamOpener next_fopen{"fopen"};
constinit StreamOpener next_fopen64{"fopen64", "fopen"};
constinit Opener next_open{"open"};
constinit Opener next_open64{"open64", "open"};
constinit Opener next_checked_open{"__open_2", "open"};
constinit Opener next_checked_open64{"__open64_2", "open"};
constinit RelativeOpener next_openat{"openat"};
constinit RelativeOpener next_openat64{"openat64", "openat"};
constinit RelativeOpener next_checked_openat{"__openat_2", "openat"};
constinit RelativeOpener next_checked_openat64{"__openat64_2", "openat"};
constinit NextSymbol<void*(int, const char*)> next_fdopen{"fdopen"};

void* OpenStream(StreamOpener& next, const char* path, const char* mode) {
  const bool reads = mode != nullptr && mode[0] == 'r';
  if (const int view = reads ? OpenSliceView(AT_FDCWD, path, O_CLOEXEC) : -1; view >= 0) {
    if (void* const stream = next_fdopen.get()(view, "r")) return stream;
    Syscall(SYS_close, view);
  }
  return next.get()(path, mode);
}

int OpenPath(Opener& next, const char* path, int flags, unsigned mode = 0) {
  const int view = OpenSliceView(AT_FDCWD, path, flags);
  return view >= 0 ? view : next.get()(path, flags, mode);
}

int OpenIn(RelativeOpener& next, int folder, const char* path, int flags, unsigned mode = 0) {
  const int view = OpenSliceView(folder, path, flags);
  return view >= 0 ? view : next.get()(folder, path, flags, mode);
}

}  // namespace

void* Fopen(const char* path, const char* mode) { return OpenStream(next_fopen, path, mode); }
void* Fopen64(const char* path, const char* mode) { return OpenStream(next_fopen64, path, mode); }

int Open(const char* path, int flags, unsigned mode) {
  return OpenPath(next_open, path, flags, mode);
}

int Open64(const char* path, int flags, unsigned mode) {
  return OpenPath(next_open64, path, flags, mode);
}

int OpenAt(int folder, const char* path, int flags, unsigned mode) {
  return OpenIn(next_openat, folder, path, flags, mode);
}

int OpenAt64(int folder, const char* path, int flags, unsigned mode) {
  return OpenIn(next_openat64, folder, path, flags, mode);
}

int CheckedOpen(const char* path, int flags) { return OpenPath(next_checked_open, path, flags); }

int CheckedOpen64(const char* path, int flags) {
  return OpenPath(next_checked_open64, path, flags);
}

int CheckedOpenAt(int folder, const char* path, int flags) {
  return OpenIn(next_checked_openat, folder, path, flags);
}

int CheckedOpenAt64(int folder, const char* path, int flags) {
  return OpenIn(next_checked_openat64, folder, path, flags);
}

}  // namespace amvgpu::hook
