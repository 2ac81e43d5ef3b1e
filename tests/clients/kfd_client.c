// kfd_client MIB...: asks KFD for each size with no ROCm library, so it builds with any libc.
// Prints each result and the total that sysfs shows. With HOLD set, it then keeps the memory.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/clients/kfd.h"

static unsigned long long ReadNumber(const char* path, const char* format) {
  unsigned long long number = 0;
  FILE* const file = fopen(path, "r");
  if (file == NULL || fscanf(file, format, &number) != 1) exit(2);
  fclose(file);
  return number;
}

int main(int argc, char** argv) {
  const char* const chosen = getenv("GPU_ID");
  const uint32_t gpu_id = chosen != NULL ? (uint32_t)strtoul(chosen, NULL, 10) : 1000;
  const int kfd = open("/dev/kfd", O_RDWR);
  for (int i = 1; i < argc; ++i) {
    struct Allocation vram = Vram(gpu_id, strtoull(argv[i], NULL, 10));
    const int error = Allocate(kfd, &vram);
    printf("%s: %s\n", argv[i],
           error == 0        ? "ok"
           : error == ENOMEM ? "ENOMEM"
           : error == EPERM  ? "EPERM"
                             : "other");
  }
  const char* const bank = "/sys/class/kfd/kfd/topology/nodes/1/mem_banks/0/properties";
  printf("total: %llu\n", ReadNumber(bank, "heap_type 1 size_in_bytes %llu") >> 20);
  if (getenv("HOLD") == NULL) return 0;
  puts("hold: ok");
  fflush(stdout);
  return pause();
}
