#include "hook/libamvgpu/system/next_symbol.h"

#include <link.h>

#include <cstdint>

// Where each loader keeps its list of objects for debuggers: glibc's, then musl's.
#pragma weak _r_debug
extern "C" __attribute__((weak, visibility("default")))
r_debug* _dl_debug_addr;  // NOLINT(readability-identifier-naming)

namespace amvgpu::hook {
namespace {

struct SymbolTable {
  const Elf64_Sym* symbols = nullptr;
  const char* names = nullptr;
  const Elf64_Half* versions = nullptr;
  const std::uint32_t* gnu_hash = nullptr;
  const std::uint32_t* sysv_hash = nullptr;

  bool Defines(std::uint32_t index, std::string_view name) const {
    constexpr Elf64_Half kOldVersion = 0x8000;
    const Elf64_Sym& symbol = symbols[index];
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
           (versions == nullptr || (versions[index] & kOldVersion) == 0) &&
           name == names + symbol.st_name;
  }
};

SymbolTable TableOf(const link_map& object) {
  SymbolTable table;
  for (const Elf64_Dyn* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    // glibc relocates these addresses in place; musl does not.
    const Elf64_Addr value = entry->d_un.d_ptr;
    const auto* address =
        reinterpret_cast<const void*>(value < object.l_addr ? value + object.l_addr : value);
    if (entry->d_tag == DT_SYMTAB) table.symbols = static_cast<const Elf64_Sym*>(address);
    if (entry->d_tag == DT_STRTAB) table.names = static_cast<const char*>(address);
    if (entry->d_tag == DT_VERSYM) table.versions = static_cast<const Elf64_Half*>(address);
    if (entry->d_tag == DT_GNU_HASH) table.gnu_hash = static_cast<const std::uint32_t*>(address);
    if (entry->d_tag == DT_HASH) table.sysv_hash = static_cast<const std::uint32_t*>(address);
  }
  return table;
}

// Both return the symbol's index, or 0.
std::uint32_t FindByGnuHash(const SymbolTable& table, std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  const std::uint32_t bucket_count = table.gnu_hash[0];
  const std::uint32_t first_symbol = table.gnu_hash[1];
  const std::uint32_t* const buckets = table.gnu_hash + 4 + 2 * table.gnu_hash[2];
  const std::uint32_t* const chain = buckets + bucket_count;
  if (bucket_count == 0) return 0;
  for (std::uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
    const std::uint32_t link = chain[index - first_symbol];
    if ((link | 1) == (hash | 1) && table.Defines(index, name)) return index;
    if ((link & 1) != 0) break;
  }
  return 0;
}

std::uint32_t FindByScan(const SymbolTable& table, std::string_view name) {
  const std::uint32_t count = table.sysv_hash == nullptr ? 0 : table.sysv_hash[1];
  for (std::uint32_t index = 1; index < count; ++index) {
    if (table.Defines(index, name)) return index;
  }
  return 0;
}

void* FindFrom(const link_map* object, std::string_view name, int to_skip = 0) {
  for (; object != nullptr && object->l_ld != _DYNAMIC; object = object->l_next) {
    const SymbolTable table = TableOf(*object);
    const std::uint32_t index =
        table.gnu_hash != nullptr ? FindByGnuHash(table, name) : FindByScan(table, name);
    if (index == 0) continue;
    if (to_skip-- == 0)
      return reinterpret_cast<void*>(object->l_addr + table.symbols[index].st_value);
  }
  return nullptr;
}

const link_map* FirstObject() {
  const r_debug* const loader = &_dl_debug_addr != nullptr ? _dl_debug_addr : &_r_debug;
  return loader == nullptr ? nullptr : loader->r_map;
}

const link_map* ObjectAfterOurs() {
  const link_map* self = FirstObject();
  while (self != nullptr && self->l_ld != _DYNAMIC) self = self->l_next;
  return self == nullptr ? nullptr : self->l_next;
}

using Visitor = int(dl_phdr_info*, size_t, void*);
constinit NextSymbol<int(Visitor*, void*)> next_iterate{"dl_iterate_phdr"};

}  // namespace

void* FindNextSymbol(const char* name) {
  void* const found = FindFrom(ObjectAfterOurs(), name);
  // libc comes before us only if we were not preloaded.
  return found != nullptr ? found : FindFrom(FirstObject(), name);
}

void* FindDefinition(const char* name, int number) {
  struct Search {
    const char* name;
    int number;
    void* found;
  } search{name, number, nullptr};
  // The loader holds its lock while it calls the visitor.
  next_iterate.get()(
      [](dl_phdr_info* /*object*/, size_t /*size*/, void* data) {
        Search& wanted = *static_cast<Search*>(data);
        wanted.found = FindFrom(ObjectAfterOurs(), wanted.name, wanted.number);
        return 1;
      },
      &search);
  return search.found;
}

}  // namespace amvgpu::hook
