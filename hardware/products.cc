#include "hardware/products.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <span>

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

// These never replace a name, because users' selectors may match it. New products go here.
constexpr Product kAddedProducts[] = {
    {0x738e, kAnyRevision, "Instinct MI100"},
    {0x7410, kAnyRevision, "Instinct MI210 VF"},
    {0x74b9, kAnyRevision, "Instinct MI325X VF"},
    {0x74bc, kAnyRevision, "Instinct MI308X HF VF"},
    {0x75a8, kAnyRevision, "Instinct MI350P"},
    {0x75b8, kAnyRevision, "Instinct MI350P VF"},
    {0x75c1, kAnyRevision, "Instinct MI455X"},
    {0x73a1, kAnyRevision, "Radeon Pro V620"},
    {0x73a2, kAnyRevision, "Radeon Pro W6900X"},
    {0x73a3, kAnyRevision, "Radeon Pro W6800"},
    {0x73ab, kAnyRevision, "Radeon Pro W6800X"},
    {0x73ae, kAnyRevision, "Radeon Pro V620 VF"},
    {0x7449, kAnyRevision, "Radeon Pro W7800 48GB"},
    {0x744a, kAnyRevision, "Radeon Pro W7900 Dual Slot"},
    {0x744b, kAnyRevision, "Radeon Pro W7900D"},
    {0x7460, kAnyRevision, "Radeon Pro V710"},
    {0x7461, kAnyRevision, "Radeon Pro V710 VF"},
    {0x7470, 0x00, "Radeon Pro W7700"},
    {0x747e, 0xc8, "Radeon RX 7800 XT"},
    {0x747e, 0xff, "Radeon RX 7700 XT"},
    {0x7550, 0xc2, "Radeon RX 9070 GRE"},
    {0x7551, 0xc1, "Radeon AI PRO R9700S"},
    {0x7551, 0xc8, "Radeon AI PRO R9600D"},
    {0x7590, 0xc1, "Radeon RX 9060 XT LP"},
    {0x7590, 0xc7, "Radeon RX 9060"},
};

std::string_view NameIn(std::span<const Product> table, const Gpu& gpu) {
  for (const Product& product : table) {
    if (product.device_id == gpu.device_id &&
        (product.revision == kAnyRevision || product.revision == gpu.revision)) {
      return product.name;
    }
  }
  return {};
}

// Such as "mi325x": the first word that has a digit.
std::string ModelWordOf(std::string_view product) {
  const size_t start = product.rfind(' ', product.find_first_of("0123456789")) + 1;
  return ToLower(product.substr(start, product.find(' ', start) - start));
}

std::string AddedModelOf(const Gpu& gpu) {
  const std::string_view product = NameIn(kAddedProducts, gpu);
  return product.empty() ? "" : fmt::format(" ({})", product);
}

std::string GfxName(int version) {
  return fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
}

constexpr size_t kLongestProductName = 64;

std::string PlainName(const Gpu& gpu, std::string_view reported) {
  std::string_view source = NameIn(kProducts, gpu);
  if (source.empty() && IsTellingName(reported)) source = Trim(reported);
  if (source.empty()) return gpu.gfx_version == 0 ? "amd-gpu" : "AMD " + GfxName(gpu.gfx_version);
  std::string name(source.substr(0, kLongestProductName));
  std::erase_if(name,
                [](char c) { return c < ' ' || c > '~' || c == ',' || c == ':' || c == ';'; });
  return ToLower(name).find("amd") == std::string::npos ? "AMD " + name : name;
}

}  // namespace

bool IsTellingName(std::string_view name) {
  name = Trim(name);
  return !name.empty() && name != "AMD Radeon Graphics" && name != "N/A" && !name.starts_with("0x");
}

std::string ProductName(const Gpu& gpu, std::string_view reported) {
  std::string name = PlainName(gpu, reported);
  const std::string added = AddedModelOf(gpu);
  if (!added.empty() && name.size() + added.size() <= kLongestProductName &&
      ToLower(name).find(ModelWordOf(NameIn(kAddedProducts, gpu))) == std::string::npos)
    name += added;
  return name;
}

std::string NameWithoutAddedModel(const Gpu& gpu) {
  const std::string added = AddedModelOf(gpu);
  return gpu.name.substr(0, gpu.name.size() - (gpu.name.ends_with(added) ? added.size() : 0));
}

bool CanPartition(const Gpu& gpu) {
  const int generation = gpu.gfx_version / 100;
  return generation == 904 || generation == 905 || generation == 1205;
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

bool IsKnownVirtualFunction(const Gpu& gpu) {
  constexpr std::array kNamedAsTheirCards = {0x74b6, 0x74bd};
  return Contains(kNamedAsTheirCards, gpu.device_id) || NameIn(kProducts, gpu).ends_with(" VF") ||
         NameIn(kAddedProducts, gpu).ends_with(" VF");
}

}  // namespace amvgpu
