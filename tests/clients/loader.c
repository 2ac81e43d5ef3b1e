// loader LIBRARY plain|deep: opens HIP, or a plug-in that links it, at run time as Python packages
// do, and allocates 600 MiB twice. A bare name is found through this program's RUNPATH.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  void* const library =
      dlopen(argv[1], RTLD_NOW | (strcmp(argv[2], "deep") == 0 ? RTLD_DEEPBIND : 0));
  if (library == NULL) {
    puts(dlerror());
    return 1;
  }
  int (*const allocate)(void**, size_t) = dlsym(library, "hipMalloc");
  const char* (*const name_of)(int) = dlsym(library, "hipGetErrorName");
  for (int i = 0; i < 2; ++i) {
    void* memory = NULL;
    printf("malloc: %s\n", name_of(allocate(&memory, (size_t)600 << 20)));
  }
  return 0;
}
