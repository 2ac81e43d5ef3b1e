// Which profile an operator has declared for each card.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/pod.h"
#include "model/device.h"
#include "model/profile.h"

namespace amvgpu {

// Written as "cpx", or as "spx, 0000:83:00.0=cpx_nps4". amd-smi's id may stand for an address.
struct Declaration {
  Profile for_all;
  std::map<std::string, Profile> by_address;
  std::map<std::string, Profile> by_id;  // until ResolveIds

  bool operator==(const Declaration&) const = default;
  std::string Text() const;
};

StatusOr<Declaration> ParseDeclaration(std::string_view text);
// From "gpu-7:cpx; gpu-8:dpx", by node.
StatusOr<std::map<std::string, Declaration>> ParseNodeDeclarations(std::string_view text);

enum class UnknownIds { kRefuse, kSkip };

// Turns its ids into addresses. `devices` are in the order of their partitions. An id must mean a
// card or its first partition, because the others' ids end with the mode.
StatusOr<Declaration> ResolveIds(Declaration declaration, const std::vector<Device>& devices,
                                 UnknownIds unknown);

struct PartitionOptions {
  Declaration for_all_nodes;
  std::map<std::string, Declaration> by_node;
  bool evict = false;
};

// The strongest first.
using Declarations = std::vector<Declaration>;

// Ours, then HAMi's. One that cannot be read fails all: acting on a weaker one could drain a card
// that the operator meant to leave alone.
StatusOr<Declarations> ReadDeclarations(const StringMap& node_annotations);

struct DeclaredProfile {
  Profile profile;
  bool names_card = false;
};

DeclaredProfile ProfileDeclaredFor(const std::string& address, const Declarations& declarations);

}  // namespace amvgpu
