#include "policy/victims.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>

#include "base/collections.h"

namespace amvgpu {
namespace {

// Bounds the time of one search on a large cluster. The most promising nodes go first.
constexpr size_t kMaxNodesCompared = 64;

struct Candidate {
  Workload* workload;
  bool leaving;
  bool is_own;
  std::vector<size_t> cards;  // on this node
  double size = 0;            // in cards

  std::tuple<bool, bool, std::int64_t> rank() const {
    return {!leaving, is_own, workload->priority};
  }
};

using Candidates = std::vector<Candidate>;

bool ShareQueue(const Workload& a, const Workload& b) {
  return a.queue != nullptr && a.queue == b.queue;
}

// Waiting a moment for a pod that goes anyway beats evicting another.
bool MayGo(const Workload& workload, const NodeInfo& host, const VictimRules& rules) {
  const auto is_gone_soon = [&](const PodInfo* tenant) {
    return tenant->deleting && tenant->leaves_by < rules.now + kPatience;
  };
  return &workload != rules.preemptor && CanLeave(workload, rules.now) &&
         (std::all_of(workload.pods.begin(), workload.pods.end(), is_gone_soon) ||
          rules.allows(workload, host));
}

Candidates CandidatesOn(const NodeInfo& host, const VictimRules& rules) {
  Candidates candidates;
  for (const PodInfo* tenant : host.tenants) {
    Workload* const workload = tenant->workload;
    Candidate* candidate =
        workload->pods.size() > 1 ? FindBy(candidates, &Candidate::workload, workload) : nullptr;
    if (candidate == nullptr) {
      if (workload->lifted || !MayGo(*workload, host, rules)) continue;
      candidate = &candidates.emplace_back(Candidate{workload, IsLeaving(*workload, rules.now),
                                                     ShareQueue(*workload, *rules.preemptor)});
    }
    for (const auto& [position, load] : tenant->loads) {
      const Device& card = host.cards.devices[position];
      candidate->cards.push_back(position);
      candidate->size += std::max(static_cast<double>(load.memory.count) /
                                      static_cast<double>(std::max(card.memory, MiB{1}).count),
                                  static_cast<double>(load.cus.count) /
                                      static_cast<double>(std::max(card.cus, Cus{1}).count));
    }
  }
  return candidates;
}

// No victim on the node does less harm than this.
PreemptionCost FloorOfHarm(NodeInfo& host) {
  if (!host.weakest) host.weakest = FindWeakest(host);
  if (host.weakest->some_leave) return {};
  return {.top_priority = host.weakest->priority, .pods = 1, .oldest = host.weakest->admitted};
}

// Of any one workload that may go.
std::optional<PreemptionCost> LeastHarmOn(const NodeInfo& host, const VictimRules& rules) {
  std::optional<PreemptionCost> least;
  for (const PodInfo* tenant : host.tenants) {
    const Workload& workload = *tenant->workload;
    PreemptionCost alone;
    alone.Add(workload, *rules.preemptor, rules.now);
    if ((!least || alone < *least) && !workload.lifted && MayGo(workload, host, rules))
      least = alone;
  }
  return least;
}

// Gives the nodes that have a possible victim, by the least harm of one. It reads a node's pods
// only once no other node promises less.
class Prospects {
 public:
  struct Prospect {
    PreemptionCost least;
    size_t host;
    bool is_exact = false;

    bool operator>(const Prospect& other) const {
      return std::tie(other.least, other.host) < std::tie(least, host);
    }
  };

  Prospects(const Book& book, const Search& search, const VictimRules& rules)
      : book_(book), search_(search), rules_(rules) {
    std::vector<Prospect> all;
    all.reserve(book.hosts().size());
    for (const auto& host : book.hosts()) all.push_back({FloorOfHarm(*host), all.size()});
    line_ = PendingQueue({}, std::move(all));
  }

  std::optional<Prospect> Next() {
    while (!line_.empty()) {
      const Prospect first = line_.top();
      line_.pop();
      if (first.is_exact) return first;
      const NodeInfo& host = *book_.hosts()[first.host];
      if (host.uid.empty() || CheckNode(search_, host) || Contains(rules_.spared_nodes, host.name))
        continue;
      if (const std::optional<PreemptionCost> least = LeastHarmOn(host, rules_))
        line_.push({*least, first.host, true});
    }
    return std::nullopt;
  }

 private:
  using PendingQueue = std::priority_queue<Prospect, std::vector<Prospect>, std::greater<>>;

  const Book& book_;
  const Search& search_;
  const VictimRules& rules_;
  PendingQueue line_;
};

// Searches one node.
class NodeSearch {
 public:
  NodeSearch(Book& book, const Search& search, const VictimRules& rules, NodeInfo& host)
      : book_(book), search_(search), rules_(rules), host_(host) {}

  // Taking the newest first loses the least work, and taking the largest first evicts the fewest.
  template <typename Offer>
  bool Run(Candidates candidates, const Offer& offer) {
    if (!FitsWithoutAny(candidates)) return false;
    for (const bool largest_first : {false, true}) {
      const auto goes_first = [&](const Candidate& a, const Candidate& b) {
        if (a.rank() != b.rank()) return a.rank() < b.rank();
        if (largest_first && a.size != b.size) return a.size > b.size;
        return a.workload->admitted > b.workload->admitted;
      };
      if (largest_first && std::is_sorted(candidates.begin(), candidates.end(), goes_first)) break;
      std::sort(candidates.begin(), candidates.end(), goes_first);
      std::vector<size_t> cards = CardsByHarm(candidates);
      // Each card gets its turn at the front, followed by the cheapest others.
      for (size_t turn = 0; turn < cards.size(); ++turn) {
        std::swap(cards[0], cards[turn]);
        Try(candidates, cards, offer);
      }
      Try(candidates, {}, offer);
    }
    return true;
  }

 private:
  bool Fits() const { return !CheckRoomAndCards(search_, host_, host_.claimed); }

  bool FitsWithoutAny(const Candidates& candidates) {
    Trial trial(book_);
    for (const Candidate& candidate : candidates) trial.Lift(*candidate.workload);
    return Fits();
  }

  std::vector<size_t> CardsByHarm(const Candidates& candidates) const {
    std::map<size_t, PreemptionCost> harms;
    for (const Candidate& candidate : candidates) {
      for (const size_t card : candidate.cards)
        harms[card].Add(*candidate.workload, *rules_.preemptor, rules_.now);
    }
    std::vector<size_t> cards;
    cards.reserve(harms.size());
    for (const auto& [card, harm] : harms) cards.push_back(card);
    std::stable_sort(cards.begin(), cards.end(),
                     [&](size_t a, size_t b) { return harms[a] < harms[b]; });
    return cards;
  }

  // Lifts those on `cards`, card by card, and then all others, until the pod fits.
  template <typename Offer>
  void Try(const Candidates& candidates, const std::vector<size_t>& cards, const Offer& offer) {
    Trial trial(book_);
    for (size_t turn = 0; turn <= cards.size(); ++turn) {
      // Once the cards fit, CPU or memory is lacking, and any pod on the node can give that.
      if (!CheckCards(search_, host_, host_.claimed)) turn = cards.size();
      for (const Candidate& candidate : candidates) {
        if (turn < cards.size() && !Contains(candidate.cards, cards[turn])) continue;
        if (candidate.workload->lifted || !MayGo(*candidate.workload, host_, rules_)) continue;
        trial.Lift(*candidate.workload);
        if (!Fits()) continue;
        trial.Minimise([this] { return Fits(); });
        return offer(trial.lifted());
      }
    }
  }

  Book& book_;
  const Search& search_;
  const VictimRules& rules_;
  NodeInfo& host_;
};

}  // namespace

bool IsLeaving(const PodInfo& tenant, Time now) {
  return tenant.leaves_by != 0 && now < tenant.leaves_by + kPatience;
}

bool IsLeaving(const Workload& workload, Time now) {
  return std::all_of(workload.pods.begin(), workload.pods.end(), [now](const PodInfo* tenant) {
    return tenant->stage == PodState::kWaiting || IsLeaving(*tenant, now);
  });
}

bool CanLeave(const Workload& workload, Time now) {
  return FindIf(workload.pods, [now](const PodInfo* it) {
           return it->belongs_to_node || (it->deleting && !IsLeaving(*it, now));
         }) == nullptr;
}

void PreemptionCost::Add(const Workload& victim, const Workload& preemptor, Time now) {
  if (IsLeaving(victim, now)) return;
  hits_own |= ShareQueue(victim, preemptor);
  top_priority = std::max(top_priority, victim.priority);
  pods += victim.pods.size();
  oldest = std::min(oldest, victim.admitted);
}

bool PreemptionCost::operator<(const PreemptionCost& other) const {
  return std::tie(hits_own, top_priority, pods, other.oldest) <
         std::tie(other.hits_own, other.top_priority, other.pods, oldest);
}

void Trial::Count(Workload& workload, int sign) {
  workload.lifted = sign < 0;
  for (const PodInfo* tenant : workload.pods) book_.Count(*tenant, sign);
}

void Trial::Lift(Workload& workload) {
  Count(workload, -1);
  lifted_.push_back(&workload);
}

void Trial::Undo() {
  for (Workload* workload : std::exchange(lifted_, {})) Count(*workload, +1);
}

void Trial::Minimise(const std::function<bool()>& fits) {
  for (size_t i = lifted_.size(); i-- > 0;) {
    Count(*lifted_[i], +1);
    if (fits()) {
      lifted_.erase(lifted_.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      Count(*lifted_[i], -1);
    }
  }
}

std::optional<Victims> FindVictims(Book& book, const Search& search, const VictimRules& rules) {
  Prospects prospects(book, search, rules);
  std::optional<Victims> best;
  PreemptionCost least_harm;
  size_t compared = 0;
  while (const auto prospect = prospects.Next()) {
    if (best && (compared >= kMaxNodesCompared || !(prospect->least < least_harm))) break;
    NodeInfo& host = *book.hosts()[prospect->host];
    const auto offer = [&](const std::vector<Workload*>& workloads) {
      PreemptionCost harm;
      for (const Workload* workload : workloads) harm.Add(*workload, *rules.preemptor, rules.now);
      if (best && !(harm < least_harm)) return;
      best = {&host, workloads};
      least_harm = harm;
    };
    if (NodeSearch(book, search, rules, host).Run(CandidatesOn(host, rules), offer)) ++compared;
  }
  return best;
}

}  // namespace amvgpu
