// A Linux driver that registers two cards with the dmem controller, as amdgpu does, and has no
// memory behind them. scripts/setup builds it into the tests' kernel.
//
// Writing a number to /dev/vram0 or /dev/vram1 charges that many MiB to the writer's cgroup, until
// the file is closed. A write fails with ENOMEM if the controller refuses the charge.
#include <linux/cgroup_dmem.h>
#include <linux/fs.h>
#include <linux/kstrtox.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

struct card {
  const char* node;
  const char* address;
  u64 size;
  struct miscdevice device;
  struct dmem_cgroup_region* region;
};

struct buffer {
  struct dmem_cgroup_pool_state* pool;
  u64 size;
  struct buffer* next;
};

struct client {
  struct card* card;
  struct buffer* buffers;
};

static struct card cards[] = {
    {.node = "vram0", .address = "0000:03:00.0", .size = 256ULL * SZ_1G},
    {.node = "vram1", .address = "0000:c1:00.0", .size = 24ULL * SZ_1G},
};

// How often the controller has asked for an eviction, which on amdgpu keeps the writer waiting.
static unsigned int evictions;
module_param(evictions, uint, 0444);

static int evict(struct dmem_cgroup_pool_state* pool, u64 bytes, void* unused) {
  ++evictions;
  return -ENOSPC;
}

static int open_card(struct inode* inode, struct file* file) {
  struct client* client = kzalloc(sizeof(*client), GFP_KERNEL);
  if (!client) return -ENOMEM;
  client->card = container_of(file->private_data, struct card, device);
  file->private_data = client;
  return 0;
}

static ssize_t charge(struct file* file, const char __user* text, size_t length, loff_t* offset) {
  struct client* client = file->private_data;
  u32 mib;
  int error = kstrtou32_from_user(text, length, 10, &mib);
  if (error) return error;

  struct buffer* buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
  if (!buffer) return -ENOMEM;
  buffer->size = (u64)mib * SZ_1M;
  error = dmem_cgroup_try_charge(client->card->region, buffer->size, &buffer->pool, NULL);
  if (error) {
    kfree(buffer);
    return error == -EAGAIN ? -ENOMEM : error;
  }
  buffer->next = client->buffers;
  client->buffers = buffer;
  return length;
}

static int close_card(struct inode* inode, struct file* file) {
  struct client* client = file->private_data;
  while (client->buffers) {
    struct buffer* buffer = client->buffers;
    client->buffers = buffer->next;
    dmem_cgroup_uncharge(buffer->pool, buffer->size);
    kfree(buffer);
  }
  kfree(client);
  return 0;
}

static const struct file_operations file_operations = {
    .open = open_card, .write = charge, .release = close_card};
static const struct dmem_cgroup_ops region_operations = {.reclaim = evict};

static int __init register_cards(void) {
  for (struct card* card = cards; card != cards + ARRAY_SIZE(cards); ++card) {
    const struct dmem_cgroup_init region = {.size = card->size, .ops = &region_operations};
    card->region = dmem_cgroup_register_region(&region, "drm/%s/vram", card->address);
    if (IS_ERR(card->region)) return PTR_ERR(card->region);

    card->device.minor = MISC_DYNAMIC_MINOR;
    card->device.name = card->node;
    card->device.fops = &file_operations;
    const int error = misc_register(&card->device);
    if (error) return error;
  }
  return 0;
}
device_initcall(register_cards);
