#include "hardware/products.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

constexpr int kAnyRevision = -1;

struct Product {
  int device_id;
  int revision;
  std::string_view name;
};

constexpr Product kProducts[] = {
    {0x738c, kAnyRevision, "Instinct MI100"},
    {0x7408, kAnyRevision, "Instinct MI250X"},
    {0x740c, kAnyRevision, "Instinct MI250X / MI250"},
    {0x740f, kAnyRevision, "Instinct MI210"},
    {0x74a0, kAnyRevision, "Instinct MI300A"},
    {0x74a1, kAnyRevision, "Instinct MI300X"},
    {0x74a2, kAnyRevision, "Instinct MI308X"},
    {0x74a5, kAnyRevision, "Instinct MI325X"},
    {0x74a8, kAnyRevision, "Instinct MI308X HF"},
    {0x74a9, kAnyRevision, "Instinct MI300X HF"},
    {0x74b5, kAnyRevision, "Instinct MI300X VF"},
    {0x74b6, kAnyRevision, "Instinct MI308X"},
    {0x74bd, kAnyRevision, "Instinct MI300X HF"},
    {0x75a0, kAnyRevision, "Instinct MI350X"},
    {0x75a3, kAnyRevision, "Instinct MI355X"},
    {0x75b0, kAnyRevision, "Instinct MI350X VF"},
    {0x75b3, kAnyRevision, "Instinct MI355X VF"},
    {0x1586, 0xc1, "Radeon 8060S Graphics"},
    {0x7448, 0x00, "Radeon Pro W7900"},
    {0x744c, 0xc8, "Radeon RX 7900 XTX"},
    {0x744c, 0xcc, "Radeon RX 7900 XT"},
    {0x744c, 0xce, "Radeon RX 7900 GRE"},
    {0x745e, 0xcc, "Radeon Pro W7800"},
    {0x7550, 0xc0, "Radeon RX 9070 XT"},
    {0x7550, 0xc3, "Radeon RX 9070"},
    {0x7551, 0xc0, "Radeon AI PRO R9700"},
    {0x7590, 0xc0, "Radeon RX 9060 XT"},
};

std::string_view TableName(const Gpu& gpu) {
  for (const Product& product : kProducts) {
    if (product.device_id == gpu.device_id &&
        (product.revision == kAnyRevision || product.revision == gpu.revision)) {
      return product.name;
    }
  }
  return {};
}

std::string GfxName(int version) {
  return fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace

bool IsTellingName(std::string_view name) {
  name = Trim(name);
  return !name.empty() && name != "AMD Radeon Graphics" && name != "N/A" && !name.starts_with("0x");
}

std::string ProductName(const Gpu& gpu, std::string_view reported) {
  constexpr size_t kLongestName = 64;
  std::string_view source = TableName(gpu);
  if (source.empty() && IsTellingName(reported)) source = Trim(reported);
  if (source.empty()) return gpu.gfx_version == 0 ? "amd-gpu" : "AMD " + GfxName(gpu.gfx_version);
  std::string name(source.substr(0, kLongestName));
  std::erase_if(name,
                [](char c) { return c < ' ' || c > '~' || c == ',' || c == ':' || c == ';'; });
  return ToLower(name).find("amd") == std::string::npos ? "AMD " + name : name;
}

std::string FamilyName(int family) {
  static const std::map<int, const char*> names = {
      {110, "SI"},        {120, "CI"},        {125, "KV"},        {130, "VI"},
      {135, "CZ"},        {141, "AI"},        {142, "RV"},        {143, "NV"},
      {144, "VGH"},       {145, "GC_11_0_0"}, {146, "YC"},        {148, "GC_11_0_1"},
      {149, "GC_10_3_6"}, {150, "GC_11_5_0"}, {151, "GC_10_3_7"}, {152, "GC_12_0_0"}};
  const auto* const name = Find(names, family);
  return name == nullptr ? "" : *name;
}

bool IsKnownApu(const Gpu& gpu) {
  constexpr int kMi300a = 0x74a0;
  constexpr std::array kApuVersions = {90002,  90012,  100303, 100305, 100306,
                                       110003, 110500, 110501, 110502};
  return gpu.device_id == kMi300a || Contains(kApuVersions, gpu.gfx_version);
}

bool IsKnownVirtualFunction(const Gpu& gpu) { return TableName(gpu).ends_with(" VF"); }

}  // namespace amvgpu
