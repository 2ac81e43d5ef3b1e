#include "hook/libamvgpu/deep_bind.h"

#include <elf.h>
#include <fcntl.h>

#include <initializer_list>

#include "hook/libamvgpu/system/calls.h"

namespace amvgpu::hook {
namespace {

constexpr Elf64_Xword kMaxDynamicEntries = 256;

bool IsRocmLibrary(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  for (const std::string_view prefix :
       {"libamdhip64", "libamdocl", "libhsa-runtime64", "libhsakmt", "libdrm", "libhip", "libroc",
        "librccl", "libMIOpen", "libtorch_hip", "libc10_hip"}) {
    if (path.starts_with(prefix)) return true;
  }
  return false;
}

// Zeros past the end of the file.
template <typename Record>
Record ReadAt(const File& file, Elf64_Off offset) {
  Record record{};
  file.Read(reinterpret_cast<char*>(&record), sizeof record, static_cast<long>(offset));
  return record;
}

// The first segment of `type` that `matches`, or zeros.
template <typename Predicate>
Elf64_Phdr FindSegment(const File& file, Elf64_Word type, const Predicate& matches) {
  const auto header = ReadAt<Elf64_Ehdr>(file, 0);
  for (int i = 0; header.e_phentsize == sizeof(Elf64_Phdr) && i < header.e_phnum; ++i) {
    const auto segment = ReadAt<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type == type && matches(segment)) return segment;
  }
  return {};
}

bool LinksToRocm(const File& file) {
  const Elf64_Phdr dynamic = FindSegment(file, PT_DYNAMIC, [](const Elf64_Phdr&) { return true; });
  Elf64_Xword count = dynamic.p_filesz / sizeof(Elf64_Dyn);
  if (count > kMaxDynamicEntries) count = kMaxDynamicEntries;
  const auto entry = [&](Elf64_Xword i) {
    return ReadAt<Elf64_Dyn>(file, dynamic.p_offset + i * sizeof(Elf64_Dyn));
  };

  Elf64_Addr names = 0;
  for (Elf64_Xword i = 0; names == 0 && i < count; ++i) {
    if (entry(i).d_tag == DT_STRTAB) names = entry(i).d_un.d_ptr;
  }
  const Elf64_Phdr holder = FindSegment(file, PT_LOAD, [&](const Elf64_Phdr& segment) {
    return names - segment.p_vaddr < segment.p_filesz;
  });
  for (Elf64_Xword i = 0; i < count; ++i) {
    const Elf64_Dyn needed = entry(i);
    if (needed.d_tag != DT_NEEDED) continue;
    char name[256] = {};
    file.Read(name, sizeof name - 1,
              static_cast<long>(holder.p_offset + names - holder.p_vaddr + needed.d_un.d_val));
    if (IsRocmLibrary(name)) return true;
  }
  return false;
}

}  // namespace

bool BringsInRocm(const char* path) {
  if (IsRocmLibrary(path)) return true;
  // A bare name is the loader's to find.
  return std::string_view(path).find('/') != std::string_view::npos &&
         LinksToRocm(File(path, O_RDONLY));
}

}  // namespace amvgpu::hook
