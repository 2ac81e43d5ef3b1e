#include "model/address_list.h"

#include <gtest/gtest.h>

namespace amvgpu {
namespace {

TEST(AddressList, HasOnlyWholeAddresses) {
  const std::vector<std::string> addresses = {"10000:01:00.0", "0000:02:00.0"};
  const AddressList list(addresses);
  EXPECT_EQ(list.Items(), addresses);
  for (const std::string& address : addresses) EXPECT_TRUE(list.Has(address));
  for (const char* part : {"0000:01:00.0", "0000:02", ""}) EXPECT_FALSE(list.Has(part)) << part;
}

}  // namespace
}  // namespace amvgpu
