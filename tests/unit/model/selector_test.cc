// A device's attributes, and the CEL that selects by them.
#include "api/device_selector.h"
#include "api/registration.h"
#include "base/collections.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

Device CardWithFacts() {
  return {.id = "gpu-a",
          .index = 2,
          .slots = 10,
          .memory = MiB{196592},
          .cus = Cus{304},
          .type = "AMD Instinct MI300X",
          .numa_node = 1,
          .healthy = true,
          .address = "0000:83:00.0",
          .facts = {.card_index = 3,
                    .render_index = 130,
                    .simds_per_cu = 4,
                    .device_id = "0x74a1",
                    .driver_version = "6.10.5.60302",
                    .family = "AI",
                    .pcie_root = "pci0000:80",
                    .driver_src_version = "F00D",
                    .memory_mode = "nps1",
                    .product_name = "AMD Instinct MI300X (OAM)",
                    .gpu_index = 0,
                    .gfx_version = 90402}};
}

std::optional<AttributeValue> Published(const Device& device, const std::string& name) {
  const std::vector<Attribute> attributes = AttributesOf(device);
  const Attribute* const found = FindBy(attributes, &Attribute::name, name);
  return found == nullptr ? std::nullopt : std::optional(found->value);
}

// "$" stands for the attributes in our domain, and "#" for the capacities.
std::string InFull(std::string_view text) {
  std::string full;
  for (const char c : text)
    full += c == '$'   ? "device.attributes['gpu.amd.com']"
            : c == '#' ? "device.capacity['gpu.amd.com']"
                       : std::string(1, c);
  return full;
}

TEST(Attributes, APartitionHasEveryNameAndACardHasNoParent) {
  Device device = CardWithFacts();
  EXPECT_FALSE(Published(device, "parentPciAddr"));
  EXPECT_EQ(Published(device, "partitionProfile"), AttributeValue("spx_nps1"));
  EXPECT_EQ(Published(device, "resource.kubernetes.io/pciBusID"), AttributeValue("0000:83:00.0"));
  EXPECT_THAT(CapacitiesOf(device),
              ElementsAre(DeviceCapacity{"memory", std::int64_t{196592} << 20},
                          DeviceCapacity{"computeUnits", 304}, DeviceCapacity{"simdUnits", 1216}));
  device.mode = "cpx";
  device.partition_profile = "cpx_nps4";
  EXPECT_EQ(AttributesOf(device).size() + CapacitiesOf(device).size(), DeviceProperties().size());
  EXPECT_EQ(Published(device, "type"), AttributeValue("amdgpu-partition"));
  EXPECT_EQ(Published(device, "memoryPartition"), AttributeValue("nps4"));
}

TEST(Attributes, ValuesAreValidForAResourceSlice) {
  Device device{.type = std::string(63, 'a') + "\xc3\xa9"};
  EXPECT_EQ(Published(device, "productName"), AttributeValue(std::string(63, 'a') + "_"));
  for (const auto& [stated, version] :
       std::map<std::string, std::string>{{"6.10.5.60302", "6.10.5"},
                                          {"6.8", "6.8.0"},
                                          {"6.08.01-generic", "6.8.1"},
                                          {"7", "7.0.0"}}) {
    device.facts.driver_version = stated;
    EXPECT_EQ(Published(device, "driverVersion"), AttributeValue(SemVer{version})) << stated;
  }
  device.facts.driver_version = "unknown";
  EXPECT_FALSE(Published(device, "driverVersion"));
}

TEST(Attributes, ADeviceWithoutFactsIsNamedByItsIndex) {
  EXPECT_EQ(DraNameOf(CardWithFacts()), "gpu-3-130");
  EXPECT_EQ(DraNameOf({.index = 5}), "gpu-5");
}

TEST(Attributes, FactsTravelInTheRegistrationOnlyIfThereAreAny) {
  Device device = CardWithFacts();
  EXPECT_TRUE(DecodeDevices(EncodeDevices({device})).value() == std::vector{device});
  device.facts = {};
  EXPECT_THAT(EncodeDevices({device}), testing::Not(HasSubstr("facts")));
  const auto malformed = DecodeDevices(R"([{"custominfo": {"facts": ["x", -4, null]}}])");
  EXPECT_TRUE(malformed.value()[0].facts == DeviceFacts());
}

TEST(SemVers, FollowTheOrderOfPrecedence) {
  const std::vector<std::string> rising = {"1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1",
                                           "1.0.0-b", "1.0.0",    "1.9.0",   "1.10.0"};
  for (size_t i = 0; i < rising.size(); ++i) {
    for (size_t j = 0; j < rising.size(); ++j)
      EXPECT_TRUE(CompareSemVers(ParseSemVer(rising[i]).value(),
                                 ParseSemVer(rising[j] + "+x").value()) == (i <=> j))
          << rising[i] << " " << rising[j];
  }
  for (const char* text :
       {"", "1.0", "1.0.0.0", "01.0.0", "v1.0.0", "1.0.0-", "1.0.0-01", "1.0.0+"})
    EXPECT_FALSE(ParseSemVer(text)) << text;
}

TEST(DeviceSelectors, EachFormGivesCelsAnswer) {
  const std::vector<std::pair<std::string, bool>> cases = {
      {"device.driver == 'gpu.amd.com'", true},
      {"device.driver == 'gpu.nvidia.com'", false},
      {"device.allowMultipleAllocations", true},
      {R"(device.attributes["gpu.amd.com"].type == "amdgpu")", true},
      {"$['type'] != 'amdgpu'", false},
      {"$.computePartition == 'spx' &&\n  $.memoryPartition == 'nps1' // undivided", true},
      {"$.productName == 'AMD_Instinct_MI300X_OAM' && $.brand == 'Instinct'", true},
      {"device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:80'", true},
      {"$.numaNode > -1 && $.numaNode >= 1 && $.numaNode <= 0x1 && $.numaNode < 2", true},
      {"$.numaNode < 1 || $.numaNode > 1", false},
      {"$.pciAddr >= '0000:80'", true},
      {"$.uuid in ['x', 'gpu-a',]", true},
      {"!($.uuid in ['x', 'gpu-a'])", false},
      {"$.numaNode in []", false},
      {"true || false && false", true},
      {"(true || false) && false", false},
      {"$.numaNode == 1 ? $.cardIndex == 3 : false", true},
      {"has($.uuid) && !has($.parentPciAddr)", true},
      {"'parentPciAddr' in $", false},
      {"'memory' in # && 'resource.kubernetes.io' in device.attributes", true},
      {"$.?parentPciAddr.orValue('none') == 'none'", true},
      {"$[?'numaNode'].orValue(0) == 1", true},
      {"$.?uuid.hasValue() && $.?uuid.value() == 'gpu-a'", true},
      {"cel.bind(cap, #, has(cap.memory) && cap.memory.compareTo(quantity('16Gi')) >= 0)", true},
      {"cel.bind(x, 1, cel.bind(x, 2, x == 2) && x == 1)", true},
      {"#.memory.isGreaterThan(quantity('192Gi'))", false},
      {"#.memory.isLessThan(quantity('192Gi'))", true},
      {"#.computeUnits == quantity('304') && #.simdUnits.asInteger() == 1216", true},
      {"$.driverVersion.isGreaterThan(semver('6.9.0'))", true},
      {"$.driverVersion.compareTo(semver('6.10.5+build')) == 0", true},
      {"$.driverVersion.major() == 6 && $.driverVersion.minor() == 10", true},
      {"$.productName.startsWith('AMD') && $.productName.endsWith('OAM')", true},
      {"$.productName.contains('mi300')", false},
      {"$.productName.lowerAscii().contains('mi300') && $.uuid.upperAscii() == 'GPU-A'", true},
      {R"('it\'s //' == "it's //")", true},
      // The card has no parent. That is an error, unless the other operand decides.
      {"$.parentPciAddr == 'x'", false},
      {"!($.parentPciAddr == 'x')", false},
      {"$.parentPciAddr == 'x' || $.numaNode == 1", true},
      {"!($.parentPciAddr == 'x' && $.numaNode == 0)", true},
      {"!($.parentPciAddr == 'x' || $.numaNode == 0)", false}};
  for (const auto& [text, matches] : cases) {
    const StatusOr<DeviceSelector> selector = ParseDeviceSelector(InFull(text));
    ASSERT_EQ(Outcome(selector), "ok") << text;
    EXPECT_EQ(selector->Matches(CardWithFacts()), matches) << text;
  }
}

TEST(DeviceSelectors, ADeviceWithOneSlotAllowsNoMultipleAllocations) {
  EXPECT_FALSE(
      ParseDeviceSelector("device.allowMultipleAllocations").value().Matches({.slots = 1}));
}

TEST(DeviceSelectors, ARefusalNamesTheFormAndTheFix) {
  std::string doubling = "cel.bind(x, $.numaNode == 0, ";
  for (int i = 0; i < 20; ++i) doubling += "cel.bind(x, x && x, ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "expected a value, but found the end"},
      {"$.model == 'x'", "no device has the attribute \"gpu.amd.com/model\"; use one of"},
      {"has($.model)", "productName"},
      {"$.pciBusID == 'x'", "resource.kubernetes.io/pciBusID"},
      {"#.cores == quantity('1')", "memory, computeUnits, simdUnits"},
      {"device.attributes['gpu.nvidia.com'].type == 'gpu'", "in the domain \"gpu.nvidia.com\""},
      {"device.name == 'x'", "device has no field \"name\""},
      {"$.type == amdgpu", "put a string in quotes"},
      {"$.numaNode == '0'", "needs an int, such as 1, not a string"},
      {"$.numaNode in [0, '1']", "needs an int"},
      {"$.driverVersion == '6.10.5'", "such as semver("},
      {"#.memory.compareTo(16) > 0", "such as quantity("},
      {"#.memory >= quantity('1Gi')", "write A.compareTo(B) >= 0"},
      {"$.numaNode.isLessThan(1)", "use <, == or >"},
      {"$.type", "its result needs a bool"},
      {"$ == $", "needs a value"},
      {"$.?type == 'amdgpu'", "add .orValue("},
      {"$.type.orValue('') == ''", "write .?NAME"},
      {"$.?numaNode.orValue('') == ''", "needs an int"},
      {"$[$.type] == ''", "must be a string in quotes"},
      {"'MI' in $.productName", "use contains()"},
      {"$.productName.matches('MI.*')", "the method \"matches\" is not supported"},
      {"['a'].exists(x, x == $.uuid)", "the method \"exists\" is not supported"},
      {"size($.uuid) > 0", "the function \"size\" is not supported"},
      {"$.uuid.contains()", "takes one argument"},
      {"$.numaNode % 2 == 0", "the operator % is not supported"},
      {"$.numaNode == 1.0", "the number \"1.0\" is not supported"},
      {"#.memory == quantity('lots')", "needs a whole amount"},
      {"$.driverVersion == semver('6.10')", "needs three numbers"},
      {"$.type = 'amdgpu'", "found \"=\""},
      {"$.type == 'amdgpu", "no closing quote"},
      {"$.type == '\\u0041'", "the escape"},
      {"'" + std::string(257, 'a') + "' == ''", "more than 256 characters"},
      {"true" + std::string(kMaxSelectorLength, ' '), "longer than 10240"},
      {std::string(33, '(') + "true" + std::string(33, ')'), "nested more than 32"},
      {doubling + "x" + std::string(21, ')'), "more than 1024 terms"}};
  for (const auto& [text, refusal] : cases)
    EXPECT_THAT(Outcome(ParseDeviceSelector(InFull(text))), HasSubstr(refusal)) << text;
  EXPECT_EQ(Outcome(ParseDeviceSelector(std::string(32, '(') + "true" + std::string(32, ')'))),
            "ok");
}

}  // namespace
}  // namespace amvgpu
