// Whether and where a pod fits, as the book stands.
#pragma once

#include <optional>
#include <string>

#include "policy/book.h"

namespace amvgpu {

// One pod's search for a node.
struct Search {
  const PodRequirements& requirements;
  ResourceQuotaLimit quota_left;
  // If set, kube-scheduler has found these nodes fit apart from GPUs, and no others.
  const std::vector<bool>* offered = nullptr;
  const std::string* ns = nullptr;  // if set, other projects' nodes are ruled out
};

Search SearchFor(const Book& book, const PodInfo& tenant);

// Each gives nothing if the node passes. The first asks what no eviction could change.
std::optional<FitError> CheckNode(const Search& search, const NodeInfo& host);
std::optional<FitError> CheckCards(const Search& search, const NodeInfo& host, const Usage& usage);
std::optional<FitError> CheckRoomAndCards(const Search& search, const NodeInfo& host,
                                          const Usage& usage);
std::optional<FitError> CheckAll(const Search& search, const NodeInfo& host);

// The names of what the node lacks for this, apart from cards.
std::vector<const char*> ShortagesOn(const NodeInfo& host, const ResourceList& wanted);

// Whether the pod's node policy likes `a` better.
bool Prefers(const PodRequirements& requirements, const NodeInfo& a, const NodeInfo& b);

// The preferred node of those that pass CheckAll, or null.
NodeInfo* BestHost(const Book& book, const Search& search);

// The booking annotation for a node that passes CheckCards.
std::string BookOn(const Search& search, const NodeInfo& host);

// Whether a tenant's claim can be served now, beside those that are firm already.
bool ClaimIsSound(const PodInfo& tenant);

}  // namespace amvgpu
