#include "sim/driver/state.h"

#include <fcntl.h>
#include <fmt/core.h>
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

std::optional<SharedFile> SharedFile::Make(Fd file, std::uint64_t bytes) {
  struct stat status{};
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      fstat(file.get(), &status) != 0) {
    return std::nullopt;
  }
  return SharedFile(std::move(file), {status.st_dev, status.st_ino});
}

// The client's open file holds a lock, which goes with its last descriptor or mapping.
Fd SharedFile::Open() const {
  Fd theirs(open(fmt::format("/proc/self/fd/{}", file_.get()).c_str(), O_RDWR | O_CLOEXEC));
  const flock held_while_open{.l_type = F_RDLCK, .l_len = 1};
  if (!theirs || fcntl(theirs.get(), F_OFD_SETLK, &held_while_open) != 0) return Fd();
  return theirs;
}

bool SharedFile::IsOpen() const {
  flock lock{.l_type = F_WRLCK, .l_len = 1};
  return fcntl(file_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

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

int Exports::ToDescriptor(const Caller& caller, const std::shared_ptr<Buffer>& buffer,
                          std::uint32_t flags) {
  if (!buffer->dma_buf)
    buffer->dma_buf = SharedFile::Make(Fd(memfd_create("dmabuf", MFD_CLOEXEC)), buffer->size);
  if (!buffer->dma_buf) return -errno;
  const Fd theirs = buffer->dma_buf->Open();
  if (!theirs) return -errno;
  dma_bufs[buffer->dma_buf->id()] = buffer;
  return caller.Give(theirs.get(), (flags & O_CLOEXEC) != 0);
}

std::shared_ptr<Buffer> Exports::FromDescriptor(const Caller& caller, int fd) {
  const std::optional<struct stat> file = caller.FileOf(fd);
  const auto found = file ? dma_bufs.find({file->st_dev, file->st_ino}) : dma_bufs.end();
  return found == dma_bufs.end() ? nullptr : found->second;
}

}  // namespace amvgpu::sim
