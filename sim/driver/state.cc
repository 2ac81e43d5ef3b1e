#include "sim/driver/state.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

namespace amvgpu::sim {
namespace {

std::uint64_t NextMapOffset(std::uint64_t size) {
  constexpr std::uint64_t kAlignment = 1 << 16;
  static std::uint64_t next = 1 << 20;  // the event page and the doorbells lie below
  return std::exchange(next, next + (size + kAlignment - 1) / kAlignment * kAlignment);
}

}  // namespace

std::shared_ptr<Buffer> Buffer::Allocate(Gpu& gpu, const std::string& cgroup, std::uint64_t size,
                                         std::uint32_t flags, bool vram) {
  if (vram && size > gpu.memory - gpu.used) return nullptr;
  if (vram && gpu.dmem != nullptr && !gpu.dmem->TryCharge(cgroup, gpu.card->address(), size))
    return nullptr;
  return std::make_shared<Buffer>(gpu, cgroup, size, flags, vram);
}

Buffer::Buffer(Gpu& on, std::string charged, std::uint64_t bytes, std::uint32_t kfd_flags,
               bool in_vram)
    : gpu(on),
      cgroup(std::move(charged)),
      size(bytes),
      map_offset(NextMapOffset(bytes)),
      flags(kfd_flags),
      vram(in_vram) {
  if (vram) gpu.used += size;
}

Buffer::~Buffer() {
  if (!vram) return;
  gpu.used -= size;
  if (gpu.dmem != nullptr) gpu.dmem->Uncharge(cgroup, gpu.card->address(), size);
}

bool Process::IsAlive() const {
  // Address 0 is unmapped: reading it fails in a live address space and gives nothing in a dead
  // one.
  char byte = 0;
  return pread(address_space.get(), &byte, 1, 0) != 0;
}

bool OpenFile::IsOpen() const {
  // The client's open file holds a lock, which goes with its last descriptor or mapping.
  flock lock{.l_type = F_WRLCK, .l_len = 1};
  return fcntl(backing.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

int Exports::ToDescriptor(const Caller& caller, const std::shared_ptr<Buffer>& buffer) {
  const Fd file(memfd_create("dma-buf", MFD_CLOEXEC));
  struct stat status{};
  if (!file || ftruncate(file.get(), static_cast<off_t>(buffer->size)) != 0 ||
      fstat(file.get(), &status) != 0) {
    return -errno;
  }
  dma_bufs[status.st_ino] = buffer;
  return caller.Give(file.get(), /*close_on_exec=*/true);
}

std::shared_ptr<Buffer> Exports::FromDescriptor(const Caller& caller, int fd) {
  const std::optional<struct stat> file = caller.FileOf(fd);
  const auto found = file ? dma_bufs.find(file->st_ino) : dma_bufs.end();
  return found == dma_bufs.end() ? nullptr : found->second.lock();
}

}  // namespace amvgpu::sim
