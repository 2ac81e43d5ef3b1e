#pragma once

#include <cstdint>

#include "hook/libamvgpu/books/holdings.h"
#include "hook/libamvgpu/formats.h"
#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {

inline constexpr std::uint64_t kPageBytes = 4096;

// This process's side of the container's ledger. Sizes are in pages. Thread-safe, and no process
// ever waits for another, so one may be stopped or killed at any point. Starts as zero bytes.
class SharedLedger {
 public:
  // Unused means that no process has a slot, so that nothing in the file is worth keeping.
  static void EmptyIfDamagedAndUnused(const char* path);

  // `path` must outlive this. Logs the reason and returns false if the file is unusable.
  bool Attach(const char* path);

  // The account that all processes use for this GPU, or -1 if the ledger has none left.
  int AccountOf(std::uint64_t gpu_id);

  // Charges this process, unless the living processes would then hold more than `limit`.
  bool TryCharge(int account, std::uint64_t pages, std::uint64_t limit);
  void Refund(int account, std::uint64_t pages);

  // What the living processes hold.
  std::uint64_t Used(int account);

  // Tells the other processes that this one holds an exported buffer, until LetGo. Returns -1 if
  // there is no room to say so.
  int Hold(const Holding& holding);
  void LetGo(int entry);
  // `pages` is 0 unless a process of this container has exported the buffer.
  Holding FindExported(std::uint64_t dmabuf) const;

 private:
  Holdings& holdings() const { return *reinterpret_cast<Holdings*>(ledger_ + 1); }
  std::uint64_t UnchargedImports(int account);
  bool HoldsAnImport(int slot);
  bool ClaimSlot();
  void EmptySlot(int slot);
  void EmptyDeadSlots(int account);

  Ledger* ledger_;
  const char* path_;
  Mutex claim_mutex_;
  bool has_slot_;  // set once, after slot_
  int slot_;

  Mutex imports_mutex_;  // guards what follows
  Imports imports_;
  std::uint64_t imports_counted_at_;
};

}  // namespace amvgpu::hook
