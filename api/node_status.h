// The value of amvgpu.io/node-status: what the plugin knows beyond HAMi's registration.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "model/profile.h"
#include "model/units.h"

namespace amvgpu {

// A physical card, as partitioning sees it.
struct PhysicalCard {
  std::string address;
  PartitionModes modes;
  bool is_virtual_function = false;
  bool excluded = false;

  bool operator==(const PhysicalCard&) const = default;
};

// How far a card is from the profile that is declared for it.
struct Progress {
  enum class Phase {
    kNone,
    kApplied,
    kDraining,
    kSwitching,
    kBusy,
    kNeedsReload,
    kRefused,
    kFailed
  };

  Profile wanted;
  Phase phase = Phase::kNone;
  std::string message;

  bool operator==(const Progress&) const = default;
};

// "Applied" and so on; "" for kNone.
std::string_view NameOf(Progress::Phase phase);

struct CardHealth {
  std::string fault;     // empty if it is healthy
  bool lasting = false;  // only an operator ends it
  bool missing = false;
  std::string warning;

  bool operator==(const CardHealth&) const = default;
};

struct CardStatus {
  PhysicalCard board;
  CardHealth health;
  Progress progress;
  int missing_partitions = 0;

  bool operator==(const CardStatus&) const = default;
};

// Why a plugin offers no GPU.
struct NodeProblem {
  enum class Reason {
    kNone,
    kNoGpu,
    kAllExcluded,
    kNoDriver,     // a card is on the PCI bus, but the driver does not list it
    kRival,        // another plugin serves the node
    kStateFolder,  // it cannot be written
    kOther,
  };

  Reason reason = Reason::kNone;
  std::string message;

  bool operator==(const NodeProblem&) const = default;

  // Nothing is wrong, and so the plugin is ready.
  bool has_nothing_to_serve() const {
    return reason == Reason::kNoGpu || reason == Reason::kAllExcluded;
  }
};

struct NodeStatus {
  std::string release;
  std::string mode;
  NodeProblem problem;
  std::string no_dmem;            // why there are no dmem caps
  std::string partition_problem;  // a declaration that cannot be read or names no card
  bool has_kfd_node = false;
  std::vector<std::int64_t> groups;  // that a non-root container needs
  std::vector<CardStatus> cards;
  std::string own_namespace;  // where the plugin's pod is
  MiB dmem_headroom;
  bool serves_claims = false;  // it can deliver through DRA
  std::string no_claims;       // why it cannot; empty in a release that has no DRA driver
  bool resizes = false;        // it also lets slices burst, and reports the idle ones

  bool operator==(const NodeStatus&) const = default;
  bool has_rival() const { return problem.reason == NodeProblem::Reason::kRival; }
  // Null if there is none.
  const CardStatus* FindCard(const std::string& address) const;
};

std::string EncodeNodeStatus(const NodeStatus& status);
StatusOr<NodeStatus> DecodeNodeStatus(std::string_view text);

}  // namespace amvgpu
