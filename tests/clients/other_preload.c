// Someone else's preloaded library: it reports each KFD allocation that reaches it.
#include <dlfcn.h>
#include <stdio.h>

int ioctl(int fd, unsigned long request, void* argument) {
  int (*const next)(int, unsigned long, void*) = dlsym(RTLD_NEXT, "ioctl");
  if ((request & 0xffff) == ('K' << 8 | 0x16)) puts("other: saw it");
  return next(fd, request, argument);
}
