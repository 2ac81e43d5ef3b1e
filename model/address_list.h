#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace amvgpu {

// PCI addresses in one string. Every card of a cluster has such a list, and a string for each
// address would take more than twice the memory.
class AddressList {
 public:
  AddressList() = default;
  explicit AddressList(const std::vector<std::string>& addresses);

  bool operator==(const AddressList&) const = default;

  bool empty() const { return joined_.empty(); }
  bool Has(std::string_view address) const;
  std::vector<std::string> Items() const;

 private:
  std::string joined_;  // a comma follows each
};

}  // namespace amvgpu
