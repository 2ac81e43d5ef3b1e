// Each process has a slot in every account. A change is committed by one compare-and-swap on the
// account's `latest` entry, and then copied into its slot, by its author or by whoever comes next.
//
// A process owns its slot through a lock on the byte of that number. The lock belongs to an open
// file that only a mapping keeps alive: closing descriptors cannot drop it, a forked child does
// not inherit it, and exit, exec and kill -9 release it.
#include "hook/libamvgpu/books/ledger.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <cerrno>

#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

constexpr long kSize = sizeof(Ledger);

// An entry is a 24-bit sequence number, a 10-bit slot and that slot's 30-bit page count.
constexpr int kPageBits = 30;
constexpr int kSlotBits = 10;
static_assert(kMaxProcesses == 1 << kSlotBits);

std::uint64_t PagesOf(std::uint64_t entry) { return entry & ((1 << kPageBits) - 1); }
std::uint64_t SlotOf(std::uint64_t entry) { return entry >> kPageBits & (kMaxProcesses - 1); }

std::uint64_t EntryAfter(std::uint64_t previous, std::uint64_t slot, std::uint64_t pages) {
  const std::uint64_t sequence = (previous >> (kPageBits + kSlotBits)) + 1;
  return (sequence << kSlotBits | slot) << kPageBits | pages;
}

// `latest` moves on only after this, so a late copier finds the slot changed and does nothing.
void CopyIntoSlot(Ledger::Account& account, std::uint64_t entry) {
  std::uint64_t& slot = account.slots[SlotOf(entry)];
  const std::uint64_t old = Load(slot);
  if (old != entry && Load(account.latest) == entry) Replace(slot, old, entry);
}

int SlotsToRead(const Ledger& ledger) {
  const std::uint64_t count = Load(ledger.slots_ever_used);
  return count < kMaxProcesses ? static_cast<int>(count) : kMaxProcesses;
}

void HaveSlotRead(Ledger& ledger, unsigned slot) {
  for (std::uint64_t count = 0; (count = Load(ledger.slots_ever_used)) <= slot;)
    Replace(ledger.slots_ever_used, count, slot + 1);
}

struct Snapshot {
  std::uint64_t latest;
  std::uint64_t total;
  std::uint64_t in_slot;
};

[[gnu::hot]] Snapshot Read(Ledger& ledger, int index, int slot) {
  Ledger::Account& account = ledger.accounts[index];
  while (true) {
    Snapshot snapshot{.latest = Load(account.latest)};
    CopyIntoSlot(account, snapshot.latest);
    for (int i = SlotsToRead(ledger); i-- > 0;) snapshot.total += PagesOf(Load(account.slots[i]));
    snapshot.in_slot = PagesOf(Load(account.slots[slot]));
    if (Load(account.latest) == snapshot.latest) return snapshot;
  }
}

// Fails if the account has changed since `snapshot`.
[[gnu::hot]] bool Commit(Ledger::Account& account, const Snapshot& snapshot, int slot,
                         std::uint64_t pages) {
  const std::uint64_t entry = EntryAfter(snapshot.latest, slot, pages);
  if (!Replace(account.latest, snapshot.latest, entry)) return false;
  CopyIntoSlot(account, entry);
  return true;
}

bool SetSlotLock(const File& file, int slot, short type) {
  const flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
  return Syscall(SYS_fcntl, file.fd(), F_OFD_SETLK, &lock) == 0;
}

// On overlayfs a mapping holds the file below, not the one with the lock. There a descriptor must
// hold it, which a program can close and a forked child inherits.
bool HoldOpen(const File& file) {
  struct statfs file_system{};
  Syscall(SYS_fstatfs, file.fd(), &file_system);
  if (file_system.f_type == OVERLAYFS_SUPER_MAGIC)
    return Syscall(SYS_fcntl, file.fd(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) >= 0;
  return MapFile(file, kPageBytes) != nullptr;
}

// Locks a slot for the life of the process, and returns it or -1.
int LockFreeSlot(const char* path) {
  const File file(path, O_RDWR);
  for (int slot = 0; file && slot < kMaxProcesses; ++slot) {
    if (SetSlotLock(file, slot, F_WRLCK)) return HoldOpen(file) ? slot : -1;
  }
  return -1;
}

// Any user of the container may come next, whatever the first one's umask.
void CreateIfMissing(const char* path) {
  const File file(path, O_RDWR | O_CREAT | O_EXCL, 0666);
  if (file) Syscall(SYS_fchmod, file.fd(), 0666);
}

bool IsDamaged(const File& file) {
  std::uint64_t version = 0;
  file.Read(reinterpret_cast<char*>(&version), sizeof version);
  const long size = Syscall(SYS_lseek, file.fd(), 0, SEEK_END);
  return size > 0 && (size < kSize || (version != 0 && version != kLedgerVersion));
}

}  // namespace

void SharedLedger::EmptyIfDamagedAndUnused(const char* path) {
  const File file(path, O_RDWR);
  const flock all_slots{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = kMaxProcesses};
  if (!IsDamaged(file) || Syscall(SYS_fcntl, file.fd(), F_OFD_SETLK, &all_slots) != 0) return;
  if (IsDamaged(file) && Syscall(SYS_ftruncate, file.fd(), 0) == 0)
    Syscall(SYS_fallocate, file.fd(), 0, 0, kSize);
}

bool SharedLedger::Attach(const char* path) {
  path_ = path;
  CreateIfMissing(path);
  const File file(path, O_RDWR);
  const long size = Syscall(SYS_lseek, file.fd(), 0, SEEK_END);
  if (size >= kSize || (size == 0 && Syscall(SYS_ftruncate, file.fd(), kSize) == 0)) {
    ledger_ = static_cast<Ledger*>(MapFile(file, kSize + sizeof(Holdings)));
  }
  if (ledger_ == nullptr && size <= 0) {
    Log(Level::kError,
        Text("cannot open the ledger ", path, " for writing (errno ", file ? 0 : -file.fd(),
             "); every user of the container must be able to"));
    return false;
  }
  if (ledger_ != nullptr &&
      (Replace(ledger_->version, 0, kLedgerVersion) || Load(ledger_->version) == kLedgerVersion)) {
    return true;
  }
  Log(Level::kError,
      Text(path, " is not a version 1 ledger; stop the GPU processes and empty the file"));
  return false;
}

int SharedLedger::AccountOf(std::uint64_t gpu_id) {
  for (int account = 0; account < kMaxGpus; ++account) {
    std::uint64_t& owner = ledger_->gpu_ids[account];
    if (Replace(owner, 0, gpu_id) || Load(owner) == gpu_id) return account;
  }
  return -1;
}

bool SharedLedger::ClaimSlot() {
  const Locked locked(claim_mutex_);
  if (has_slot_) return true;
  const int slot = LockFreeSlot(path_);
  if (slot < 0) {
    Log(Level::kError, Text("no place in the ledger ", path_, ": it cannot be opened, or ",
                            kMaxProcesses, " processes use GPU memory already"));
    return false;
  }
  EmptySlot(slot);
  slot_ = slot;
  Store(has_slot_, true);
  return true;
}

// The caller holds the slot's lock.
void SharedLedger::EmptySlot(int slot) {
  if (Load(holdings().is_present) != 0) RemoveHoldingsOf(holdings(), slot);
  for (int account = 0; account < kMaxGpus && Load(ledger_->gpu_ids[account]) != 0; ++account) {
    Snapshot snapshot{};
    do {
      snapshot = Read(*ledger_, account, slot);
    } while (snapshot.in_slot != 0 && !Commit(ledger_->accounts[account], snapshot, slot, 0));
  }
}

void SharedLedger::EmptyDeadSlots(int account) {
  const Snapshot own = Read(*ledger_, account, Load(has_slot_) ? slot_ : 0);
  if (own.total + UnchargedImports(account) == (Load(has_slot_) ? own.in_slot : 0)) return;
  const File file(path_, O_RDWR);
  for (int slot = SlotsToRead(*ledger_); slot-- > 0;) {
    if (PagesOf(Load(ledger_->accounts[account].slots[slot])) == 0 && !HoldsAnImport(slot))
      continue;
    if (!SetSlotLock(file, slot, F_WRLCK)) continue;
    EmptySlot(slot);
    SetSlotLock(file, slot, F_UNLCK);
  }
}

[[gnu::hot]] bool SharedLedger::TryCharge(int account, std::uint64_t pages, std::uint64_t limit) {
  if (pages > limit || (!Load(has_slot_) && !ClaimSlot())) return false;
  HaveSlotRead(*ledger_, slot_);  // each time, since the file may have been emptied meanwhile
  for (bool counts_only_the_living = false;;) {
    const Snapshot snapshot = Read(*ledger_, account, slot_);
    if (snapshot.total + UnchargedImports(account) + pages <= limit) {
      if (Commit(ledger_->accounts[account], snapshot, slot_, snapshot.in_slot + pages))
        return true;
    } else if (counts_only_the_living) {
      return false;
    } else {
      EmptyDeadSlots(account);
      counts_only_the_living = true;
    }
  }
}

[[gnu::hot]] void SharedLedger::Refund(int account, std::uint64_t pages) {
  Snapshot snapshot{};
  do {
    snapshot = Read(*ledger_, account, slot_);
  } while (!Commit(ledger_->accounts[account], snapshot, slot_,
                   snapshot.in_slot > pages ? snapshot.in_slot - pages : 0));
}

std::uint64_t SharedLedger::Used(int account) {
  EmptyDeadSlots(account);
  return Read(*ledger_, account, 0).total + UnchargedImports(account);
}

int SharedLedger::Hold(const Holding& holding) {
  if (!Load(has_slot_) && !ClaimSlot()) return -1;
  HaveSlotRead(*ledger_, slot_);
  if (Load(holdings().is_present) == 0) {
    // With its blocks, because a write to a mapped hole on a full disk would kill the process.
    const File file(path_, O_RDWR);
    if (Syscall(SYS_fallocate, file.fd(), 0, sizeof(Ledger), sizeof(Holdings)) != 0) return -1;
    Store(holdings().is_present, 1);
  }
  return AddHolding(holdings(), slot_, holding);
}

void SharedLedger::LetGo(int entry) {
  if (entry >= 0 && Load(holdings().is_present) != 0) RemoveHolding(holdings(), slot_, entry);
}

Holding SharedLedger::FindExported(std::uint64_t dmabuf) const {
  if (ledger_ == nullptr || Load(holdings().is_present) == 0) return {};
  return FindHolding(holdings(), dmabuf);
}

[[gnu::hot]] std::uint64_t SharedLedger::UnchargedImports(int account) {
  if (Load(holdings().changes) == 0) return 0;
  const Locked locked(imports_mutex_);
  if (const std::uint64_t changes = Load(holdings().changes); changes != imports_counted_at_) {
    CountImports(holdings(), imports_);
    imports_counted_at_ = changes;
  }
  return imports_.uncharged_pages[account];
}

// As of the last UnchargedImports.
bool SharedLedger::HoldsAnImport(int slot) {
  const Locked locked(imports_mutex_);
  return imports_.holds_one[slot];
}

}  // namespace amvgpu::hook
