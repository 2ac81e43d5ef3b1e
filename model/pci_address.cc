#include "model/pci_address.h"

#include "base/text.h"

namespace amvgpu {

std::optional<std::string> ParsePciAddress(std::string_view text) {
  std::string address = ToLower(Trim(text));
  if (HasShape(address, "hh:hh.h")) return "0000:" + address;
  return HasShape(address, "hhhh:hh:hh.h") ? std::optional(std::move(address)) : std::nullopt;
}

}  // namespace amvgpu
