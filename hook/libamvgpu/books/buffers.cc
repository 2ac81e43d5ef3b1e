#include "hook/libamvgpu/books/buffers.h"

namespace amvgpu::hook {
namespace {

Key KeyOf(int fd) { return {0, static_cast<std::uint64_t>(fd)}; }

}  // namespace

[[gnu::hot]] void Buffers::AddHandle(SharedLedger& ledger, const Key& handle,
                                     const Buffer& buffer) {
  // If the driver has reused the handle, its earlier buffer was freed behind our back.
  Release(ledger, handles_.Take(handle));
  handles_.Add(handle, buffer);
}

[[gnu::hot]] void Buffers::Release(SharedLedger& ledger, const Buffer& buffer) {
  if (buffer.dmabuf != 0) {
    Unreference(ledger, buffer.dmabuf, &Exported::handles);
  } else if (buffer.pages != 0) {
    ledger.Refund(buffer.account, buffer.pages);
  }
}

void Buffers::CloseDrmFile(SharedLedger& ledger, int file) {
  handles_.TakeIf([&](const Key& handle, const Buffer& buffer) {
    if (handle.space == file) Release(ledger, buffer);
    return handle.space == file;
  });
}

void Buffers::Export(SharedLedger& ledger, const Key& handle, int fd, std::uint64_t dmabuf) {
  Buffer* const buffer = handles_.Find(handle);
  if (buffer == nullptr) return;
  if (buffer->dmabuf == 0) {
    const Holding holding{dmabuf, buffer->account, buffer->pages, /*is_charged=*/true};
    if (exported_.Find({0, dmabuf}) != nullptr) return;
    if (!exported_.Add({0, dmabuf}, {.holding = holding, .handles = 1})) return;
    exported_.Find({0, dmabuf})->entry = ledger.Hold(holding);
    buffer->dmabuf = dmabuf;
  }
  if (buffer->dmabuf == dmabuf) AddDescriptor(ledger, fd, dmabuf);
}

void Buffers::Import(SharedLedger& ledger, int fd, std::uint64_t dmabuf, const Key& handle) {
  if (exported_.Find({0, dmabuf}) == nullptr) {
    Holding holding = ledger.FindExported(dmabuf);
    holding.is_charged = false;
    // Otherwise it is host memory, or another container's.
    if (holding.pages == 0 || !exported_.Add({0, dmabuf}, {.holding = holding})) return;
    exported_.Find({0, dmabuf})->entry = ledger.Hold(holding);
  }
  Exported& exported = *exported_.Find({0, dmabuf});
  // Counted first: a DRM file has one handle for a buffer, so this may replace the same reference.
  ++exported.handles;
  AddHandle(ledger, handle, {exported.holding.account, exported.holding.pages, dmabuf});
  AddDescriptor(ledger, fd, dmabuf);
}

void Buffers::DuplicateDmabuf(SharedLedger& ledger, int fd, int copy) {
  if (const std::uint64_t* const dmabuf = descriptors_.Find(KeyOf(fd)))
    AddDescriptor(ledger, copy, *dmabuf);
}

void Buffers::CloseDmabuf(SharedLedger& ledger, int fd) {
  const std::uint64_t dmabuf = descriptors_.Take(KeyOf(fd));
  if (dmabuf == 0) return;
  Mark(fd, false);
  Unreference(ledger, dmabuf, &Exported::descriptors);
}

void Buffers::Mark(int fd, bool is_dmabuf) {
  std::uint64_t& word = marks_[WordOf(fd)];
  const std::uint64_t bit = std::uint64_t{1} << fd % 64;
  Store(word, is_dmabuf ? word | bit : word & ~bit);
}

void Buffers::AddDescriptor(SharedLedger& ledger, int fd, std::uint64_t dmabuf) {
  if (fd < 0) return;
  ++exported_.Find({0, dmabuf})->descriptors;
  CloseDmabuf(ledger, fd);
  if (descriptors_.Add(KeyOf(fd), dmabuf)) Mark(fd, true);
}

void Buffers::Unreference(SharedLedger& ledger, std::uint64_t dmabuf, int Exported::* count) {
  Exported& exported = *exported_.Find({0, dmabuf});
  --(exported.*count);
  if (exported.handles + exported.descriptors > 0) return;
  const Exported gone = exported_.Take({0, dmabuf});
  // In this order, an importer's buffer is counted at every moment.
  ledger.LetGo(gone.entry);
  if (gone.holding.is_charged) ledger.Refund(gone.holding.account, gone.holding.pages);
}

}  // namespace amvgpu::hook
