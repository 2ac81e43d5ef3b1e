// Limits from the variables of HAMi's hook, for containers that have no limits file.
#include "hook/libamvgpu/config/slices.h"
#include "hook/libamvgpu/config/visible_gpus.h"
#include "hook/libamvgpu/system/log.h"

namespace amvgpu::hook {
namespace {

// A number of bytes, with an optional K, M, G or T.
bool ParseSize(std::string_view text, std::uint64_t& bytes) {
  if (!TakeNumber(text, bytes) || bytes == 0 || text.size() > 1) return false;
  const size_t unit =
      text.empty() ? 0 : std::string_view("kmgt").find(static_cast<char>(text[0] | 0x20)) + 1;
  if ((!text.empty() && unit == 0) || bytes > kLargestLimit >> 10 * unit) return false;
  bytes <<= 10 * unit;
  return true;
}

bool ReadMemoryLimit(const Text& name, std::uint64_t& bytes) {
  const char* const value = EnvironmentVariable(name.view());
  if (value == nullptr || ParseSize(Trim(value), bytes)) return true;
  Log(Level::kError,
      Text(name.view(), " must be a size above 0 and under 4t, such as 4096m or 16g, but is \"",
           value, "\""));
  return false;
}

bool AddHexMask(std::string_view digits, CuMask& mask) {
  if (digits.empty() || digits.size() > CuMask::kBits / 4) return false;
  for (size_t i = 0; i < digits.size(); ++i) {
    const int value = DigitValue(digits[digits.size() - 1 - i]);
    if (value < 0) return false;
    mask.words[i / 8] |= static_cast<std::uint32_t>(value) << i % 8 * 4;
  }
  return !mask.IsEmpty();
}

// One "GPUS:CUS" of HSA_CU_MASK. GPU indices are written like CUs.
bool ApplyMaskSet(std::string_view set, Slices& slices) {
  CuMask gpus{};
  CuMask cus{};
  if (!gpus.AddList(Trim(TakeUntil(set, ':')))) return false;
  set = Trim(set);
  const bool is_hex = TakePrefix(set, "0x") || TakePrefix(set, "0X");
  if (!(is_hex ? AddHexMask(set, cus) : cus.AddList(set))) return false;
  for (int i = 0; i < slices.count; ++i) {
    if (gpus.Has(i)) slices.list[i].cus = cus;
  }
  return true;
}

bool ReadMasks(Slices& slices) {
  const char* const value = EnvironmentVariable("HSA_CU_MASK");
  for (std::string_view sets = value == nullptr ? "" : Trim(value); !sets.empty();) {
    if (ApplyMaskSet(TakeUntil(sets, ';'), slices)) continue;
    Log(Level::kError, Text("HSA_CU_MASK must look like 0:0-75;1:0-37, but is \"", value, "\""));
    return false;
  }
  return true;
}

}  // namespace

bool ReadEnvironment(Slices& slices) {
  std::uint64_t limit_for_all = 0;
  if (!ReadMemoryLimit(Text("HIP_DEVICE_MEMORY_LIMIT"), limit_for_all)) return false;
  const VisibleGpus gpus = FindVisibleGpus();
  for (; slices.count < gpus.count; ++slices.count) {
    const VisibleGpus::Gpu& gpu = gpus.list[slices.count];
    Slice& slice = slices.list[slices.count];
    slice = {.gpu_id = gpu.id,
             .render_minor = gpu.render_minor,
             .memory = limit_for_all,
             .xccs = gpu.xccs};
    if (!ReadMemoryLimit(Text("HIP_DEVICE_MEMORY_LIMIT_", slices.count), slice.memory))
      return false;
  }
  return ReadMasks(slices);
}

}  // namespace amvgpu::hook
