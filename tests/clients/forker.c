// Forks while other threads allocate and free, so some forks come while the hook holds a lock.
// Each child opens KFD anew, and must get 100 MiB and be refused 1000.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/clients/kfd.h"

static void* Churn(void* kfd) {
  for (;;) {
    struct Allocation vram = Vram(1000, 4);
    if (Allocate(*(int*)kfd, &vram) == 0) Free(*(int*)kfd, &vram);
  }
  return NULL;
}

static int RunChild(void) {
  const int kfd = open("/dev/kfd", O_RDWR);
  struct Allocation small = Vram(1000, 100);
  struct Allocation large = Vram(1000, 1000);
  return Allocate(kfd, &small) == 0 && Allocate(kfd, &large) == ENOMEM ? 0 : 1;
}

int main(void) {
  static int kfd;
  kfd = open("/dev/kfd", O_RDWR);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, Churn, &kfd);
  int limited = 0;
  for (int i = 0; i < 200; ++i) {
    if (fork() == 0) _exit(RunChild());
    int status = 0;
    wait(&status);
    limited += status == 0;
  }
  printf("limited: %d\n", limited);
  return 0;
}
