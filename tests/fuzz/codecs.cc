// Annotations and the small formats within them. What we write must read back as it was.
#include "api/booking.h"
#include "api/device_selector.h"
#include "api/names.h"
#include "api/node_lock.h"
#include "api/node_status.h"
#include "api/partition_declarations.h"
#include "api/quantity.h"
#include "api/registration.h"
#include "api/reservation.h"
#include "hook/libamvgpu/config/slices.h"
#include "model/cu_set.h"
#include "tests/fuzz/targets.h"

namespace amvgpu::fuzz {
namespace {

template <auto decode, auto encode>
Status RoundTrip(std::string_view input) {
  ASSIGN_OR_RETURN(const auto value, decode(input));
  const std::string text = encode(value);
  Require(encode(decode(text).value()) == text);
  return OkStatus();
}

Status TakeBooking(std::string_view input) {
  const Container slice{.limits = {{names::kGpu, "1"}}};
  PeakUsage(DecodeAllocations(input, Pod{.containers = {slice}}).value_or(Allocations()), {},
            /*init_done=*/false);
  return DecodeBooking(input).status();
}

// The hook has a parser of its own.
Status TakeCuList(std::string_view input) {
  hook::CuMask any{};
  any.AddList(input);
  ASSIGN_OR_RETURN(const CuSet cus, ParseCuList(input));
  const std::string text = FormatCuList(cus);
  hook::CuMask mask{};
  Require(cus.none() || (ParseCuList(text).value() == cus && mask.AddList(text)));
  for (size_t cu = 0; cu < cus.size(); ++cu) Require(mask.Has(cu) == cus[cu]);
  return OkStatus();
}

Status TakeQuantity(std::string_view input) {
  const StatusOr<std::int64_t> thousandths = ParseScaledQuantity(input, 3);
  ASSIGN_OR_RETURN(const std::int64_t whole, ParseQuantity(input));
  Require(!thousandths.ok() || *thousandths / 1000 == whole);
  return OkStatus();
}

// What compiles must evaluate, on a device with all attributes and on one with few.
Status TakeSelector(std::string_view input) {
  ASSIGN_OR_RETURN(const DeviceSelector selector, ParseDeviceSelector(input));
  const Device partition{
      .id = "a",
      .memory = MiB{1024},
      .cus = Cus{38},
      .type = "AMD Instinct MI300X",
      .mode = "cpx",
      .address = "0000:01:00.0",
      .facts = {1, 129, 4, "0x74a1", "6.10.5", "AI", "pci0000:00", "F0", "nps4", "", 0}};
  for (const Device& device : {partition, Device()})
    Require(selector.Matches(device) || !selector.is_always_true());
  Require(selector.terms() <= kMaxSelectorTerms);
  return OkStatus();
}

Status TakeDeclaration(std::string_view input) {
  ParseNodeDeclarations(input).IgnoreError();
  ASSIGN_OR_RETURN(const Declaration declaration, ParseDeclaration(input));
  Require(ParseDeclaration(declaration.Text()).value_or(declaration) == declaration);
  return OkStatus();
}

}  // namespace

Targets CodecTargets() {
  return {{"booking", TakeBooking},
          {"cu_list", TakeCuList},
          {"hold", RoundTrip<DecodeReservation, EncodeReservation>},
          {"node_lock", [](std::string_view input) { return ParseNodeLock(input).status(); }},
          {"node_status", RoundTrip<DecodeNodeStatus, EncodeNodeStatus>},
          {"partition", TakeDeclaration},
          {"quantity", TakeQuantity},
          {"registration", RoundTrip<DecodeDevices, EncodeDevices>},
          {"selector", TakeSelector}};
}

}  // namespace amvgpu::fuzz
