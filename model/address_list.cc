#include "model/address_list.h"

#include "base/text.h"

namespace amvgpu {

AddressList::AddressList(const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) joined_.append(address).push_back(',');
  joined_.shrink_to_fit();
}

bool AddressList::Has(std::string_view address) const {
  for (std::string_view rest = joined_; !rest.empty();) {
    const size_t end = rest.find(',');
    if (rest.substr(0, end) == address) return true;
    rest.remove_prefix(end + 1);
  }
  return false;
}

std::vector<std::string> AddressList::Items() const { return SplitList(joined_); }

}  // namespace amvgpu
