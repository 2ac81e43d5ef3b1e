// Whether and where a pod fits, as the book stands.
#pragma once

#include <optional>
#include <string>

#include "policy/book.h"

namespace amvgpu {

// One pod's search for a node.
struct Search {
  const Ask& ask;
  Budget budget;
  // If set, kube-scheduler has found these nodes fit apart from GPUs, and no others.
  const std::vector<bool>* offered = nullptr;
  const std::string* ns = nullptr;  // if set, other projects' nodes are ruled out
};

Search SearchFor(const Book& book, const Tenant& tenant);

// Each gives nothing if the node passes. The first asks what no eviction could change.
std::optional<Misfit> CheckNode(const Search& search, const Host& host);
std::optional<Misfit> CheckCards(const Search& search, const Host& host, const Usage& usage);
std::optional<Misfit> CheckRoomAndCards(const Search& search, const Host& host, const Usage& usage);
std::optional<Misfit> CheckAll(const Search& search, const Host& host);

// The names of what the node lacks for this, apart from cards.
std::vector<const char*> ShortagesOn(const Host& host, const Room& wanted);

// Whether the pod's node policy likes `a` better.
bool Prefers(const Ask& ask, const Host& a, const Host& b);

// The preferred node of those that pass CheckAll, or null.
Host* BestHost(const Book& book, const Search& search);

// The booking annotation for a node that passes CheckCards.
std::string BookOn(const Search& search, const Host& host);

// Whether a tenant's claim can be served now, beside those that are firm already.
bool ClaimIsSound(const Tenant& tenant);

}  // namespace amvgpu
