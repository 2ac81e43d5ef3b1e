// tenant NAME SECONDS [grows]: on each GPU that it can open, takes all the memory that it can get
// and then makes two compute queues, so that the driver shows its limits. The second proves that
// the hook has finished with the first. It starts far sooner than HIP. NAME is for the process
// list. With `grows`, it goes on taking whatever more it is allowed.
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/clients/kfd.h"

enum { kMaxNodes = 128, kNoGpu = 3 };

// The number after `key` in one of a KFD node's files, or 0.
static unsigned ReadNode(int node, const char* name, const char* key) {
  char path[128];
  char text[4096] = "";
  snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%d/%s", node, name);
  const int file = open(path, O_RDONLY);
  if (file < 0) return 0;
  const char* const found = read(file, text, sizeof text - 1) > 0 ? strstr(text, key) : NULL;
  close(file);
  return found == NULL ? 0 : (unsigned)strtoul(found + strlen(key), NULL, 10);
}

static int Fill(int kfd, uint32_t gpu_id) {
  for (uint64_t mib = 1 << 18; mib > 0;) {
    struct Allocation vram = Vram(gpu_id, mib);
    const int error = Allocate(kfd, &vram);
    if (error != 0 && error != ENOMEM) return error;
    if (error == ENOMEM) mib /= 2;
  }
  return 0;
}

static int Occupy(int kfd, uint32_t gpu_id) {
  const int error = Fill(kfd, gpu_id);
  if (error != 0) return error;
  struct kfd_ioctl_create_queue_args queue = {
      .ring_size = 4096, .gpu_id = gpu_id, .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE};
  const int failed = ioctl(kfd, AMDKFD_IOC_CREATE_QUEUE, &queue);
  return failed ? failed : ioctl(kfd, AMDKFD_IOC_CREATE_QUEUE, &queue);
}

static void Leave(int number) { _exit(number == SIGTERM ? 0 : 1); }

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  signal(SIGTERM, Leave);
  const int kfd = open("/dev/kfd", O_RDWR);
  uint32_t occupied = 0;  // the last GPU
  for (int node = 0; node < kMaxNodes; ++node) {
    const unsigned gpu_id = ReadNode(node, "gpu_id", "");
    if (gpu_id == 0) continue;
    char render[64];
    snprintf(render, sizeof render, "/dev/dri/renderD%u",
             ReadNode(node, "properties", "drm_render_minor"));
    if (access(render, F_OK) != 0) continue;
    if (open(render, O_RDWR) < 0 || Occupy(kfd, gpu_id) != 0) return kNoGpu;
    occupied = gpu_id;
  }
  if (occupied == 0) return kNoGpu;
  for (unsigned long left = strtoul(argv[2], NULL, 10); left > 0; --left) {
    sleep(1);
    if (argc == 4) Fill(kfd, occupied);
  }
  return 0;
}
