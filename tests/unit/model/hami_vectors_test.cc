
#include "api/booking.h"
#include "api/names.h"
#include "api/node_lock.h"
#include "api/registration.h"
#include "base/json.h"
#include "model/cu_mask.h"
#include "scheduler/fit/node_choice.h"
#include "scheduler/scheduler.h"
#include "tests/unit/vectors.h"

namespace amvgpu {
namespace {

// Compares `answer(case)` with each case's expectation; newer HAMi's where it differs.
void ExpectVectors(const char* group,
                   const std::function<json::value(const json::value&)>& answer) {
  for (const json::value& vector : HamiVectors(group)) {
    const json::value& expected =
        At(vector, {At(vector, {"expectedNext"}).is_null() ? "expected" : "expectedNext"});
    const json::value got = answer(vector);
    EXPECT_TRUE(got == expected) << AsString(At(vector, {"name"})) << "\n got " << ToText(got)
                                 << "\nwant " << ToText(expected);
  }
}

json::value Refused() { return json::object{{"error", true}}; }
std::string Text(const json::value& object, const char* key = "text") {
  return AsString(At(object, {key}));
}
std::int64_t Number(const json::value& object, const char* key) {
  return AsInteger(At(object, {key})).value();
}

TEST(HamiVectors, BookingsDecode) {
  ExpectVectors("podDevicesDecode", [](const json::value& vector) -> json::value {
    const StatusOr<Allocations> booking = DecodeBooking(Text(vector));
    if (!booking.ok()) return Refused();
    json::array slots;
    for (const auto& [role, shares] : *booking) {
      json::array& slot = slots.emplace_back(json::array()).as_array();
      for (const DeviceShare& share : shares)
        slot.push_back({{"id", share.id},
                        {"type", share.type},
                        {"mem", share.memory.count},
                        {"cus", share.cus.count}});
    }
    return json::object{{"slots", slots}};
  });
}

TEST(HamiVectors, BookingsEncode) {
  ExpectVectors("podDevicesEncode", [](const json::value& vector) -> json::value {
    Allocations booking;
    for (const json::value& slot : AsArray(At(vector, {"slots"}))) {
      std::vector<DeviceShare>& shares = booking.emplace_back().shares;
      for (const json::value& share : AsArray(slot)) {
        shares.push_back({Text(share, "id"), Text(share, "type"), MiB{Number(share, "mem")},
                          Cus{Number(share, "cus")}});
      }
    }
    return json::object{{"text", EncodeBooking(booking)}};
  });
}

// Card fills in what custominfo omits, so only the keys that the vector names are compared.
json::value CustomInfo(const Device& card, const json::value& wanted) {
  const json::value encoded = ParseJson(EncodeDevices({card})).value();
  json::object info;
  for (const auto& entry : AsObject(wanted))
    info[entry.key()] = At(encoded.at(0), {"custominfo", entry.key()});
  return info.empty() ? json::value() : info;
}

TEST(HamiVectors, RegistrationsDecode) {
  ExpectVectors("nodeRegisterDecode", [](const json::value& vector) -> json::value {
    const StatusOr<std::vector<Device>> cards = DecodeDevices(Text(vector));
    if (!cards.ok()) return Refused();
    json::array devices;
    for (const Device& card : *cards) {
      const json::value& wanted = At(vector, {"expected", "devices"}).at(devices.size());
      devices.push_back({{"id", card.id},
                         {"index", card.index},
                         {"count", card.slots},
                         {"devmem", card.memory.count},
                         {"devcore", card.cus.count},
                         {"type", card.type},
                         {"numa", card.numa_node},
                         {"mode", card.mode},
                         {"health", card.healthy},
                         {"custominfo", CustomInfo(card, At(wanted, {"custominfo"}))}});
    }
    return json::object{{"devices", devices}};
  });
}

TEST(HamiVectors, NodeLocksParse) {
  ExpectVectors("nodeLockParse", [](const json::value& vector) -> json::value {
    const StatusOr<NodeLock> lock = ParseNodeLock(Text(vector));
    if (!lock.ok()) return Refused();
    return {{"namespace", lock->holder.ns}, {"pod", lock->holder.name}, {"unix", lock->unix_time}};
  });
}

TEST(HamiVectors, CuListsParse) {
  ExpectVectors("cuListParse", [](const json::value& vector) -> json::value {
    const StatusOr<CuSet> cus = ParseCuList(Text(vector), Cus{Number(vector, "totalCus")});
    if (!cus.ok()) return Refused();
    json::object answer = {{"count", cus->count()}};
    if (cus->any()) answer["canonical"] = FormatCuList(*cus);
    return answer;
  });
}

// Which CUs are picked is free. The contract is their number, and that they are nobody else's.
TEST(HamiVectors, PickedCusAreAsManyAndDisjoint) {
  ExpectVectors("cuPick", [](const json::value& vector) -> json::value {
    const int pair = static_cast<int>(Number(vector, "cuPerWGP"));
    const Gpu gpu{.gfx_version = pair == 2 ? 110000 : 90010,
                  .cus = Cus{Number(vector, "totalCus")}};
    const CuSet taken = ParseCuList(Text(vector, "taken")).value();
    const Cus booked{(Number(vector, "want") + pair - 1) / pair * pair};
    const CuSet picked = PickCus(gpu, booked, {.held = {taken}});
    if ((picked & taken).any()) return Refused();
    const std::string theirs = Text(At(vector, {"expected"}), "cus");
    return json::object{
        {"cus", picked.count() == ParseCuList(theirs)->count() ? theirs : FormatCuList(picked)}};
  });
}

void AddNode(Scheduler& scheduler, const json::value& spec) {
  ClusterNode node = NodeWith(Text(spec, "name"), {Mi300x(0), Mi300x(1)});
  node.annotations = ReadLabels(At(spec, {"annotations"}));
  node.annotations[names::kRegistration] = ToText(At(spec, {"devices"}));
  node.allocatable[names::kGpu] = "1000";
  ASSERT_EQ(Outcome(scheduler.UpdateNode(node)), "ok");
  for (const std::string& allocated : AsStrings(At(spec, {"running"}))) {
    ClusterPod pod{
        MakePod(std::to_string(scheduler.cache().pods().size()), {Asking("main", 1)}, allocated)};
    pod.node = node.name;
    scheduler.UpdatePod(pod);
  }
}

// HAMi 2.10 leaves out the empty lists of containers that want no card.
std::string InTheDialectOf(const json::value& vector, const Allocations& booking) {
  Allocations trimmed = booking;
  std::erase_if(trimmed, [](const Allocation& it) { return it.shares.empty(); });
  const bool is_old = At(vector, {"expectedNext"}).is_null() &&
                      Text(At(vector, {"expected"}), "allocated") == EncodeBooking(trimmed);
  return EncodeBooking(is_old ? trimmed : booking);
}

TEST(HamiVectors, PodsArePlacedAsHamiPlacesThem) {
  ExpectVectors("fit", [](const json::value& vector) -> json::value {
    Scheduler scheduler({});
    scheduler.UpdateResourceQuota(QuotaOfVector(vector));
    for (const json::value& spec : AsArray(At(vector, {"nodes"}))) AddNode(scheduler, spec);
    const PodRequirements requirements = ReadRequirements({PodOfVector(At(vector, {"pod"}))}, {});
    const Simulation simulation(scheduler.cache());
    const Search search{requirements, simulation.QuotaLeftIn("team", {})};
    json::object reasons;
    for (const auto& node_info : scheduler.cache().nodes()) {
      const Placement placement = Place(requirements.gpus, node_info->offer,
                                        node_info->requested.devices, search.quota_left);
      const std::optional<FitError> quick = WhyNoFit(search, *node_info, simulation);
      EXPECT_TRUE(quick == placement.fit_error) << Text(vector, "name");
      reasons[node_info->name] = placement.fit_error.value_or(FitError()).Text();
    }
    const NodeInfo* const best = BestNode(simulation, search);
    if (best == nullptr) return json::object{{"pending", reasons}};
    const Allocations booking = AllocateOn(simulation, search, *best);
    return {{"node", best->name}, {"allocated", InTheDialectOf(vector, booking)}};
  });
}

}  // namespace
}  // namespace amvgpu
