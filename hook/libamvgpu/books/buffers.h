// The VRAM buffers that this process keeps alive.
//
// A buffer starts with one handle. Exporting it makes a dma-buf descriptor, which can be duplicated
// and imported, and each import is another handle. The buffer lives until the last of them is gone.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/books/hash_table.h"
#include "hook/libamvgpu/books/ledger.h"

namespace amvgpu::hook {

// A handle's key has this space, or the number of its DRM file.
inline constexpr int kKfdHandles = -1;

// What a handle or a dma-buf descriptor stands for. All zeros is nothing that we count.
struct Buffer {
  int account;
  std::uint64_t pages;
  std::uint64_t dmabuf;  // the identity of its dma-buf; 0 until it is exported
};

// Refunds each buffer to the ledger when its last reference goes. If a table cannot grow, the
// charge lasts as long as the process. Not thread-safe, except for MayBeDmabuf. Starts as zero
// bytes.
class Buffers {
 public:
  // Takes over a charge that was just made, or a reference that TakeHandle returned.
  void AddHandle(SharedLedger& ledger, const Key& handle, const Buffer& buffer);

  // The caller owns the returned reference, and passes it to Release or to AddHandle.
  Buffer TakeHandle(const Key& handle) { return handles_.Take(handle); }
  void Release(SharedLedger& ledger, const Buffer& buffer);
  void CloseDrmFile(SharedLedger& ledger, int file);

  // The driver has made the descriptor `fd` for the handle. In both of these, `fd` is -1 if a token
  // stands for the buffer instead.
  void Export(SharedLedger& ledger, const Key& handle, int fd, std::uint64_t dmabuf);
  // The driver has made the handle for the descriptor `fd`.
  void Import(SharedLedger& ledger, int fd, std::uint64_t dmabuf, const Key& handle);

  // Takes no lock, so that closing any other descriptor is safe in a signal handler.
  bool MayBeDmabuf(int fd) const { return (Load(marks_[WordOf(fd)]) >> fd % 64 & 1) != 0; }
  void DuplicateDmabuf(SharedLedger& ledger, int fd, int copy);
  void CloseDmabuf(SharedLedger& ledger, int fd);

  // Closes each descriptor that alone keeps its buffer alive, unless `is_open(fd, dmabuf)`.
  template <typename Predicate>
  void CloseDmabufsUnless(SharedLedger& ledger, const Predicate& is_open) {
    descriptors_.TakeIf([&](const Key& key, std::uint64_t dmabuf) {
      const int fd = static_cast<int>(key.id);
      if (exported_.Find({0, dmabuf})->handles > 0 || is_open(fd, dmabuf)) return false;
      Mark(fd, false);
      Unreference(ledger, dmabuf, &Exported::descriptors);
      return true;
    });
  }

 private:
  static constexpr int kMarkWords = 1 << 14;
  static int WordOf(int fd) { return fd / 64 % kMarkWords; }

  struct Exported {
    Holding holding;
    int entry;  // in the ledger, or -1
    int handles;
    int descriptors;
  };

  void Mark(int fd, bool is_dmabuf);
  void AddDescriptor(SharedLedger& ledger, int fd, std::uint64_t dmabuf);
  void Unreference(SharedLedger& ledger, std::uint64_t dmabuf, int Exported::* count);

  std::uint64_t marks_[kMarkWords];  // a bit for each of descriptors_
  HashTable<Buffer> handles_;
  HashTable<std::uint64_t> descriptors_;  // each one's dma-buf
  HashTable<Exported> exported_;          // by dma-buf
};

}  // namespace amvgpu::hook
