#include "scheduler/fit/explain.h"

#include <algorithm>

#include "api/names.h"
#include "api/reasons.h"
#include "base/collections.h"
#include "base/text.h"
#include "model/card_name.h"
#include "model/device_fit.h"
#include "scheduler/fit/node_choice.h"

namespace amvgpu {
namespace {

std::string Describe(const Request& request) {
  const std::string memory = request.memory ? fmt::format("{} MiB", request.memory->count)
                             : request.memory_share
                                 ? fmt::format("{} % of the memory", request.memory_share->count)
                                 : "all of the memory";
  const std::string cores = request.shares_compute ? "shared CUs"
                            : request.cus          ? fmt::format("{} CUs", request.cus->count)
                            : request.cores ? fmt::format("{} % of the CUs", request.cores->count)
                                            : "all of the CUs";
  return fmt::format(
      "{} with {} and {}{}",
      request.devices == 1 ? "1 card" : fmt::format("{} cards, each", request.devices), memory,
      cores, request.selectors.empty() ? "" : ", chosen by its claim's selectors");
}

bool AnyRequestSelects(const GpuRequests& gpus, const Device& device) {
  return std::ranges::any_of(gpus.containers, [&](const GpuRequests::Part& it) {
    return it.request.devices > 0 && it.request.Selects(device);
  });
}

std::string DescribeConstraints(const GpuRequests& gpus) {
  std::vector<std::string> needs;
  for (const DeviceConstraint& it : gpus.constraints) {
    std::string need = it.attribute == nullptr
                           ? "a different card for each request of a container"
                           : fmt::format("cards with {} {}", it.distinct ? "different" : "the same",
                                         it.attribute->PublishedName());
    if (!Contains(needs, need)) needs.push_back(std::move(need));
  }
  return needs.empty() ? "" : fmt::format("Its claims need {}. ", Join(needs, ", and "));
}

// The free room of one card.
struct Piece {
  MiB memory;
  Cus cus;
  const Device* device = nullptr;
  const NodeInfo* node = nullptr;
};

// The piece with the most memory, preferring one that still has CUs.
Piece LargestPiece(const Simulation& simulation, const Search& search) {
  const auto rank = [](const Piece& piece) {
    return std::tuple(piece.cus > Cus{}, piece.memory, piece.cus);
  };
  Piece largest;
  for (const auto& node : simulation.cache().nodes()) {
    if (WhyNodeIsRuledOut(search, *node)) continue;
    for (size_t i = 0; i < node->offer.devices.size(); ++i) {
      const Device& device = node->offer.devices[i];
      const DeviceUsage free = FreeOn(device, simulation.RequestedOn(*node).devices[i]);
      const Piece piece{free.memory, free.cus, &device, node.get()};
      if (free.memory > MiB{} && free.slots > 0 && rank(piece) > rank(largest) &&
          MayUse(search.requirements.gpus.preferences, node->offer, device) &&
          AnyRequestSelects(search.requirements.gpus, device)) {
        largest = piece;
      }
    }
  }
  return largest;
}

std::string Numbers(const Simulation& simulation, const Search& search) {
  std::vector<std::string> asked;
  for (const auto& [role, request] : search.requirements.gpus.containers) {
    if (request.devices > 0) asked.push_back(Describe(request));
  }
  std::string text = fmt::format("It asks for {}. ", Join(asked, "; and "));
  text += DescribeConstraints(search.requirements.gpus);
  const auto is_ruled_out = [&](const auto& node) {
    return node->offer.devices.empty() || WhyNodeIsRuledOut(search, *node);
  };
  const auto has_named_card = [&](const auto& node) {
    return std::ranges::any_of(node->offer.devices, [&](const Device& it) {
      return IdIsWanted(it, search.requirements.gpus.preferences);
    });
  };
  const Piece piece = LargestPiece(simulation, search);
  text +=
      piece.device == nullptr
          ? (std::ranges::all_of(simulation.cache().nodes(), is_ruled_out)
                 ? "No node with GPUs may take it."
             : std::ranges::none_of(simulation.cache().nodes(), has_named_card)
                 ? "No card has a name that it asks for; `kubectl amvgpu gpus -o wide` lists them."
                 : "Every card that it may use is full, out of service, or of another type.")
          : fmt::format("The largest free piece is {} MiB and {} of {} CUs, on card {} of node {}.",
                        piece.memory.count, piece.cus.count, piece.device->cus.count,
                        ShownNameOf(*piece.device, piece.node->offer.devices), piece.node->name);
  std::vector<std::string> left;
  if (search.quota_left.memory)
    left.push_back(fmt::format("{} MiB", search.quota_left.memory->count));
  if (search.quota_left.cores)
    left.push_back(fmt::format("{} % of a card's CUs", search.quota_left.cores->count));
  if (search.quota_left.devices)
    left.push_back(fmt::format("{} of {}", *search.quota_left.devices, names::kGpu));
  if (!left.empty())
    text += fmt::format(" The namespace's ResourceQuota has {} left.", Join(left, " and "));
  return text;
}

const char* ReasonFor(const Simulation& simulation, const Search& search) {
  Search unlimited = search;
  unlimited.quota_left = {};
  if (search.quota_left != ResourceQuotaLimit() && BestNode(simulation, unlimited) != nullptr)
    return reasons::kWaitingForQuota;
  for (const auto& node : simulation.cache().nodes()) {
    // A plugin that is down will be back, so its slots do not count here.
    const NodeUsage idle{.devices = DeviceUsages(node->offer.devices.size()), .slots = -kBoundless};
    if (!WhyNodeIsRuledOut(search, *node) && !WhyNoRoom(unlimited, *node, idle))
      return reasons::kWaitingForCard;
  }
  return reasons::kNoCardFits;
}

}  // namespace

std::map<std::string, std::string> ReasonsByNode(const Simulation& simulation,
                                                 const Search& search) {
  std::map<std::string, std::string> by_node;
  for (const auto& node : simulation.cache().nodes()) {
    if (node->uid.empty()) continue;
    if (const auto fit_error = WhyNoFit(search, *node, simulation))
      by_node[node->name] = fit_error->Text();
  }
  return by_node;
}

Explanation ExplainNoRoom(const Simulation& simulation, const Search& search) {
  constexpr size_t kMaxReasons = 8;
  std::map<FitError, int> counts;
  int nodes = 0;
  for (const auto& node : simulation.cache().nodes()) {
    if (node->uid.empty()) continue;
    ++nodes;
    if (const auto fit_error = WhyNoFit(search, *node, simulation)) ++counts[*fit_error];
  }
  std::vector<std::pair<int, std::string>> commonest;
  commonest.reserve(counts.size());
  for (const auto& [fit_error, count] : counts) commonest.emplace_back(-count, fit_error.Text());
  std::sort(commonest.begin(), commonest.end());
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(commonest.size(), kMaxReasons); ++i)
    items.push_back(fmt::format("{} {}", -commonest[i].first, commonest[i].second));
  if (commonest.size() > kMaxReasons) items.emplace_back("and others");
  return {{ReasonFor(simulation, search),
           nodes == 0 ? "There are no nodes."
                      : fmt::format("0/{} nodes are available: {}.", nodes, Join(items, ", "))},
          search.requirements.wants_devices() ? Numbers(simulation, search) : ""};
}

}  // namespace amvgpu
