#include "model/card_name.h"

#include "model/device_fit.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

constexpr const char* kWholeCardsId = "52ff74a1-0000-1000-802a-c130ee448403";

// The ids, or the error.
std::string IdsNamed(const std::vector<Device>& devices, const char* name) {
  const StatusOr<std::vector<Device>> found = FindNamedDevices(devices, name);
  if (!found.ok()) return Outcome(found);
  std::string ids;
  for (const Device& device : *found) ids += (ids.empty() ? "" : " ") + device.id;
  return ids;
}

TEST(CardName, AWholeCardGoesByItsAddressAndByEachIdThatAmdSmiPrints) {
  const Device card{.id = kWholeCardsId, .address = "0000:c1:00.0"};
  for (const char* name : {kWholeCardsId, "52FF74A1-0000-1000-802A-C130EE448403",
                           "520074a1-0000-1000-802a-c130ee448403", "GPU-522ac130ee448403",
                           "0000:C1:00.0", "c1:00.0"}) {
    EXPECT_TRUE(IdIsWanted(card, {.use_ids = {"other", name}})) << name;
    EXPECT_FALSE(IdIsWanted(card, {.avoid_ids = {name}})) << name;
  }
  for (const char* name :
       {"", "52ff74a1", "520174a1-0000-1000-802a-c130ee448403",
        "52ff74a5-0000-1000-802a-c130ee448403", "52ff74a1-0000-1000-802b-c130ee448403",
        "GPU-522ac130ee448403-0", "0001:c1:00.0", "c1:00.1", "1:00.0"})
    EXPECT_FALSE(IsListed(card, {name})) << name;
  EXPECT_FALSE(IsListed({.id = "without-an-address"}, {""}));
}

TEST(CardName, AmdSmisIndexPicksOneOfThePartitionsThatShareASerialNumber) {
  const std::vector<Device> halves = {
      {.id = "GPU-522ac130ee448403-0", .mode = "dpx", .address = "0000:c1:00.0"},
      {.id = "GPU-522ac130ee448403-1", .mode = "dpx", .address = "0000:c1:00.0"}};
  EXPECT_EQ(IdsNamed(halves, "520174a1-0000-1000-802a-c130ee448403"), halves[1].id);
  EXPECT_EQ(IdsNamed(halves, "gpu-522ac130ee448403-0"), halves[0].id);
  EXPECT_EQ(IdsNamed(halves, kWholeCardsId), halves[0].id + " " + halves[1].id);
  EXPECT_EQ(IdsNamed(halves, " C1:00.0 "), halves[0].id + " " + halves[1].id);
  EXPECT_THAT(IdsNamed(halves, "0000:c1:00.1"), HasSubstr("(did you mean 0000:c1:00.0?)"));
}

TEST(CardName, APartitionWithASerialNumberOfItsOwnGoesByThat) {
  const std::vector<Device> halves = {{.id = "GPU-522ac130ee448403", .address = "0000:c1:00.0"},
                                      {.id = "GPU-522ac130ee448503", .address = "0000:c1:00.0"}};
  EXPECT_EQ(IdsNamed(halves, "520174a1-0000-1000-802a-c130ee448503"), halves[1].id);
}

TEST(CardName, OneThatFitsSeveralCardsIsRefusedWithTheirAddresses) {
  const std::string id = kWholeCardsId;
  const std::vector<Device> functions = {{.id = id + "-0001-04-00.0", .address = "0001:04:00.0"},
                                         {.id = id + "-0002-04-00.0", .address = "0002:04:00.0"}};
  EXPECT_THAT(IdsNamed(functions, kWholeCardsId),
              HasSubstr("give one of their addresses: 0001:04:00.0, 0002:04:00.0"));
  EXPECT_THAT(IdsNamed(functions, "04:00.0"), HasSubstr("mean 0001:04:00.0 or 0002:04:00.0?"));
  EXPECT_EQ(IdsNamed(functions, functions[1].id.c_str()), functions[1].id);
}

}  // namespace
}  // namespace amvgpu
