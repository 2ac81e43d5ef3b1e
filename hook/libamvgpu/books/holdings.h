// Which processes of the container hold which exported buffers.
//
// The process that made a buffer is charged for it while it holds it. After that, the buffer counts
// once for as long as any process that has imported it lives and holds it.
#pragma once

#include <cstdint>

#include "hook/libamvgpu/formats.h"

namespace amvgpu::hook {

struct Holding {
  std::uint64_t dmabuf;
  int account;
  std::uint64_t pages;  // 0 means no buffer
  bool is_charged;      // to its holder's slot
};

struct Imports {
  std::uint64_t uncharged_pages[kMaxGpus];  // for each account
  bool holds_one[kMaxProcesses];            // for each slot
};

// Returns the entry, or -1 if the table is too full.
int AddHolding(Holdings& table, int slot, const Holding& holding);

// The entry goes on describing its buffer until it is reused, for a process that imports it later.
void RemoveHolding(Holdings& table, int slot, int entry);
void RemoveHoldingsOf(Holdings& table, int slot);

// Any holding of this dma-buf, present or past.
Holding FindHolding(const Holdings& table, std::uint64_t dmabuf);

// The result changes only when `table.changes` does.
void CountImports(const Holdings& table, Imports& imports);

}  // namespace amvgpu::hook
