#include "policy/explain.h"

#include <algorithm>

#include "base/text.h"

namespace amvgpu {
namespace {

std::string Describe(const Request& request) {
  const std::string memory = request.memory ? fmt::format("{} MiB", request.memory->count)
                             : request.memory_share
                                 ? fmt::format("{} % of the memory", request.memory_share->count)
                                 : "all of the memory";
  const std::string cores = request.shares_compute ? "shared CUs"
                            : request.cores ? fmt::format("{} % of the CUs", request.cores->count)
                                            : "all of the CUs";
  return fmt::format(
      "{} with {} and {}",
      request.devices == 1 ? "1 card" : fmt::format("{} cards, each", request.devices), memory,
      cores);
}

// The free room of one card.
struct Piece {
  MiB memory;
  Cus cus;
  const Device* card = nullptr;
  const NodeInfo* host = nullptr;
};

// The piece with the most memory, preferring one that still has CUs.
Piece LargestPiece(const Book& book, const Search& search) {
  const auto rank = [](const Piece& piece) {
    return std::tuple(piece.cus > Cus{}, piece.memory, piece.cus);
  };
  Piece largest;
  for (const auto& host : book.hosts()) {
    if (CheckNode(search, *host)) continue;
    for (size_t i = 0; i < host->cards.devices.size(); ++i) {
      const Device& card = host->cards.devices[i];
      const DeviceUsage& load = host->claimed.cards[i];
      const Piece piece{card.memory - load.memory, std::max(card.cus - load.cus, Cus{}), &card,
                        host.get()};
      if (piece.memory > MiB{} && load.slots < card.slots && rank(piece) > rank(largest) &&
          MayUse(search.requirements.gpus.preferences, host->cards, card)) {
        largest = piece;
      }
    }
  }
  return largest;
}

std::string Numbers(const Book& book, const Search& search) {
  std::vector<std::string> asked;
  for (const auto& [role, request] : search.requirements.gpus.containers) {
    if (request.devices > 0) asked.push_back(Describe(request));
  }
  std::string text = fmt::format("It asks for {}. ", Join(asked, "; and "));
  const Piece piece = LargestPiece(book, search);
  text +=
      piece.card == nullptr
          ? "No card that it may use has anything free."
          : fmt::format("The largest free piece is {} MiB and {} of {} CUs, on card {} of node {}.",
                        piece.memory.count, piece.cus.count, piece.card->cus.count, piece.card->id,
                        piece.host->name);
  std::vector<std::string> left;
  if (search.quota_left.memory)
    left.push_back(fmt::format("{} MiB", search.quota_left.memory->count));
  if (search.quota_left.cores)
    left.push_back(fmt::format("{} % of a card's CUs", search.quota_left.cores->count));
  if (!left.empty())
    text += fmt::format(" The namespace's ResourceQuota has {} left.", Join(left, " and "));
  return text;
}

const char* ReasonFor(const Book& book, const Search& search) {
  Search unlimited = search;
  unlimited.quota_left = {};
  if (search.quota_left != ResourceQuotaLimit() && BestHost(book, unlimited) != nullptr)
    return reasons::kWaitingForQuota;
  for (const auto& host : book.hosts()) {
    // A plugin that is down will be back, so its slots do not count here.
    const Usage idle{.cards = DeviceUsages(host->cards.devices.size()), .slots = -kBoundless};
    if (!CheckNode(search, *host) && !CheckRoomAndCards(unlimited, *host, idle))
      return reasons::kWaitingForCard;
  }
  return reasons::kNoCardFits;
}

}  // namespace

std::map<std::string, std::string> ReasonsByNode(const Book& book, const Search& search) {
  std::map<std::string, std::string> by_node;
  for (const auto& host : book.hosts()) {
    if (host->uid.empty()) continue;
    if (const auto fit_error = CheckAll(search, *host)) by_node[host->name] = fit_error->Text();
  }
  return by_node;
}

Explanation ExplainNoRoom(const Book& book, const Search& search) {
  constexpr size_t kMaxReasons = 8;
  std::map<FitError, int> counts;
  int nodes = 0;
  for (const auto& host : book.hosts()) {
    if (host->uid.empty()) continue;
    ++nodes;
    if (const auto fit_error = CheckAll(search, *host)) ++counts[*fit_error];
  }
  std::vector<std::pair<int, std::string>> commonest;
  commonest.reserve(counts.size());
  for (const auto& [fit_error, count] : counts) commonest.emplace_back(-count, fit_error.Text());
  std::sort(commonest.begin(), commonest.end());
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(commonest.size(), kMaxReasons); ++i)
    items.push_back(fmt::format("{} {}", -commonest[i].first, commonest[i].second));
  if (commonest.size() > kMaxReasons) items.emplace_back("and others");
  return {{ReasonFor(book, search),
           nodes == 0 ? "There are no nodes."
                      : fmt::format("0/{} nodes are available: {}.", nodes, Join(items, ", "))},
          search.requirements.wants_devices() ? Numbers(book, search) : ""};
}

}  // namespace amvgpu
