#include "sim/driver/state.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace amvgpu::sim {
namespace {

std::uint64_t NextMapOffset(std::uint64_t size) {
  constexpr std::uint64_t kAlignment = 1 << 16;
  static std::uint64_t next = 1 << 20;  // the event page and the doorbells lie below
  return std::exchange(next, next + RoundUp(size, kAlignment));
}

bool Fits(const Gpu& gpu, std::uint64_t size, const Buffer::Kind& kind) {
  const Card& card = *gpu.card;
  if (kind.place == Buffer::Place::kOther) return true;
  if (kind.place == Buffer::Place::kGtt) return size <= card.model->gtt_bytes() - card.gtt_used;
  if (size > card.memory() - card.used()) return false;
  return kind.in_any_region ||
         card.region_used[gpu.region()] + size <= card.memory() / card.regions();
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
                                         Kind kind) {
  const std::uint64_t rounded = RoundUp(size, kPageBytes);
  if (rounded < size || !Fits(gpu, rounded, kind)) return nullptr;
  if (kind.place == Place::kVram && gpu.dmem != nullptr &&
      !gpu.dmem->TryCharge(cgroup, gpu.card->address(), rounded)) {
    return nullptr;
  }
  return std::make_shared<Buffer>(gpu, cgroup, rounded, kind);
}

Buffer::Buffer(Gpu& on, std::string charged, std::uint64_t bytes, Kind of_kind)
    : gpu(on),
      cgroup(std::move(charged)),
      size(bytes),
      map_offset(NextMapOffset(bytes)),
      kind(of_kind),
      region_(on.region()) {
  Count(1);
}

Buffer::~Buffer() {
  Count(-1);
  if (in_vram() && gpu.dmem != nullptr) gpu.dmem->Uncharge(cgroup, gpu.card->address(), size);
}

void Buffer::Count(int sign) const {
  if (kind.place == Place::kGtt) gpu.card->gtt_used += sign * size;
  if (!in_vram()) return;
  gpu.card->region_used[region_] += sign * size;
  gpu.used += sign * size;
  if (!kind.of_kfd) return;
  gpu.kfd_used += sign * size;
  gpu.kfd_used_rounded += sign * RoundUp(size, kAvailableUnit);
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
  const std::optional<FileId> file = caller.FileOf(fd);
  const auto found = file ? dma_bufs.find(*file) : dma_bufs.end();
  return found == dma_bufs.end() ? nullptr : found->second;
}

}  // namespace amvgpu::sim
