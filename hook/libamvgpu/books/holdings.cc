// A dma-buf's entries lie in a window that starts at its hash. A process takes an entry by
// compare-and-swap, and only that process writes it afterwards, or whoever finds the process dead.
#include "hook/libamvgpu/books/holdings.h"

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {
namespace {

constexpr int kWindow = 128;

// An entry's state is an 11-bit holder (its slot plus one), a bit that says whether that holder is
// charged, a 6-bit account and a 30-bit page count. The count is 0 while the entry is being
// written.
constexpr int kAccountShift = 30;
constexpr int kChargedShift = 36;
constexpr int kHolderShift = 37;
static_assert(kMaxGpus == 1 << (kChargedShift - kAccountShift));

std::uint64_t HeldBy(int slot) { return static_cast<std::uint64_t>(slot + 1) << kHolderShift; }
std::uint64_t WithoutHolder(std::uint64_t state) { return state & (HeldBy(0) - 1); }

struct Seen {
  Holding holding;
  int slot;  // -1 if nobody holds it
};

Seen Look(const Holdings::Entry& entry) {
  const std::uint64_t state = Load(entry.state);
  const std::uint64_t dmabuf = Load(entry.dmabuf);
  const std::uint64_t holder = state >> kHolderShift;
  const bool is_whole = WithoutHolder(Load(entry.state)) == WithoutHolder(state);
  if (!is_whole || holder > kMaxProcesses) return {.slot = -1};
  return {.holding = {.dmabuf = dmabuf,
                      .account = static_cast<int>(state >> kAccountShift & (kMaxGpus - 1)),
                      .pages = state & ((1 << kAccountShift) - 1),
                      .is_charged = (state >> kChargedShift & 1) != 0},
          .slot = static_cast<int>(holder) - 1};
}

int WindowOf(std::uint64_t dmabuf) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return static_cast<int>((dmabuf * kGoldenRatio >> 32) % (Holdings::kEntries - kWindow));
}

void NoteChange(Holdings& table) { __atomic_add_fetch(&table.changes, 1, __ATOMIC_SEQ_CST); }

// Buffers that no other process imports make nobody count the table again.
bool IsImported(const Holdings& table, std::uint64_t dmabuf) {
  for (int first = WindowOf(dmabuf), i = first; i < first + kWindow; ++i) {
    if (Load(table.entries[i].dmabuf) != dmabuf) continue;
    const Seen seen = Look(table.entries[i]);
    if (seen.slot >= 0 && !seen.holding.is_charged) return true;
  }
  return false;
}

// Whether the import in this entry is counted through its exporter, or through an earlier entry.
bool IsCountedElsewhere(const Holdings& table, int index, std::uint64_t dmabuf) {
  for (int first = WindowOf(dmabuf), i = first; i < first + kWindow; ++i) {
    if (Load(table.entries[i].dmabuf) != dmabuf) continue;
    const Seen other = Look(table.entries[i]);
    const bool holds = other.slot >= 0 && other.holding.pages != 0;
    if (holds && (other.holding.is_charged || i < index)) return true;
  }
  return false;
}

}  // namespace

int AddHolding(Holdings& table, int slot, const Holding& holding) {
  for (int first = WindowOf(holding.dmabuf), i = first; i < first + kWindow; ++i) {
    Holdings::Entry& entry = table.entries[i];
    if (!Replace(entry.state, WithoutHolder(Load(entry.state)), HeldBy(slot))) continue;
    Store(entry.dmabuf, holding.dmabuf);
    Store(entry.state, HeldBy(slot) | std::uint64_t{holding.is_charged} << kChargedShift |
                           static_cast<std::uint64_t>(holding.account) << kAccountShift |
                           holding.pages);
    if (!holding.is_charged) NoteChange(table);
    return i;
  }
  return -1;
}

void RemoveHolding(Holdings& table, int slot, int entry) {
  std::uint64_t& state = table.entries[entry].state;
  const std::uint64_t unheld = WithoutHolder(Load(state));
  const Holding holding = Look(table.entries[entry]).holding;
  if (!Replace(state, HeldBy(slot) | unheld, unheld)) return;
  if (!holding.is_charged || IsImported(table, holding.dmabuf)) NoteChange(table);
}

void RemoveHoldingsOf(Holdings& table, int slot) {
  for (int i = 0; i < Holdings::kEntries; ++i) {
    if (Look(table.entries[i]).slot == slot) RemoveHolding(table, slot, i);
  }
  // It may have been killed before it noted its last change.
  if (Load(table.changes) != 0) NoteChange(table);
}

Holding FindHolding(const Holdings& table, std::uint64_t dmabuf) {
  for (int first = WindowOf(dmabuf), i = first; i < first + kWindow; ++i) {
    const Holding holding = Look(table.entries[i]).holding;
    if (holding.dmabuf == dmabuf && holding.pages != 0) return holding;
  }
  return {};
}

void CountImports(const Holdings& table, Imports& imports) {
  imports = {};
  for (int i = 0; i < Holdings::kEntries; ++i) {
    if (Load(table.entries[i].state) < HeldBy(0)) continue;
    const auto [holding, slot] = Look(table.entries[i]);
    if (slot < 0 || holding.is_charged) continue;
    imports.holds_one[slot] = true;
    if (!IsCountedElsewhere(table, i, holding.dmabuf))
      imports.uncharged_pages[holding.account] += holding.pages;
  }
}

}  // namespace amvgpu::hook
