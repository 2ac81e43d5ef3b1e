#include "api/partition_plan.h"

#include "base/collections.h"
#include "base/text.h"

namespace amvgpu {
namespace {

using Phase = Progress::Phase;

bool ChangesMemory(const PhysicalCard& board, const Profile& wanted) {
  return !wanted.memory.empty() && wanted.memory != board.modes.current.memory;
}

// No partition may span memory regions.
bool GoTogether(const Profile& profile) {
  const int partitions = PartitionsIn(profile.compute);
  if (profile.compute.empty() || profile.memory == "nps1" || partitions == 0) return true;
  return profile.memory == "nps2" ? partitions % 2 == 0
                                  : profile.memory == "nps4" && partitions > 2;
}

std::string WhyNot(const PhysicalCard& board, const Profile& wanted) {
  const PartitionModes& modes = board.modes;
  if (board.excluded) return "the card is excluded, so amvgpu leaves it alone";
  if (board.is_virtual_function) return "it is a virtual function; only its host can partition it";
  if (modes.compute_choices.empty()) return "the card or its driver offers no partition modes";
  if (!ChangesMemory(board, wanted)) {
    if (Contains(modes.compute_choices, wanted.compute)) return "";
    return fmt::format("the card takes {}{}, not {}", Join(modes.compute_choices, ", "),
                       modes.current.memory.empty() ? "" : " under " + modes.current.memory,
                       wanted.compute);
  }
  if (modes.memory_choices.empty()) return "the card or its driver cannot change the memory mode";
  if (!Contains(modes.memory_choices, wanted.memory))
    return fmt::format("the card takes {}, not {}", Join(modes.memory_choices, ", "),
                       wanted.memory);
  return GoTogether(wanted) ? ""
                            : fmt::format("{} does not go with {}", wanted.compute, wanted.memory);
}

Progress PlanOne(const PhysicalCard& board, const DeclaredProfile& declared) {
  const Profile& wanted = declared.profile;
  const Profile& current = board.modes.current;
  if (wanted.empty() || (!declared.names_card && (board.excluded || current.compute.empty())))
    return {};
  if (!ChangesMemory(board, wanted) &&
      (wanted.compute.empty() || wanted.compute == current.compute))
    return {wanted, Phase::kApplied};
  if (std::string why = WhyNot(board, wanted); !why.empty())
    return {wanted, Phase::kRefused, std::move(why)};
  if (!ChangesMemory(board, wanted)) return {wanted, Phase::kDraining};
  return {wanted, Phase::kNeedsReload,
          fmt::format("{} takes effect when you drain the node and reload amdgpu", wanted.memory)};
}

}  // namespace

std::vector<Progress> PlanPartitions(const std::vector<PhysicalCard>& boards,
                                     const Declarations& declarations) {
  std::vector<Progress> alone;
  alone.reserve(boards.size());
  for (const PhysicalCard& board : boards)
    alone.push_back(PlanOne(board, ProfileDeclaredFor(board.address, declarations)));

  std::vector<Progress> plan = alone;
  for (Progress& progress : plan) {
    if (progress.phase != Phase::kNeedsReload) continue;
    std::vector<std::string> others;
    for (size_t i = 0; i < boards.size(); ++i) {
      const std::string& now = boards[i].modes.current.memory;
      const std::string& after =
          alone[i].phase == Phase::kNeedsReload ? alone[i].wanted.memory : now;
      if (!now.empty() && after != progress.wanted.memory) others.push_back(boards[i].address);
    }
    if (others.empty()) continue;
    progress.phase = Phase::kRefused;
    progress.message = fmt::format(
        "a memory mode changes for all cards at once, and would touch {}; declare {} for the whole "
        "node",
        Join(others, ", "), progress.wanted.memory);
  }
  return plan;
}

Status CheckAddresses(const Declarations& declarations, const std::vector<PhysicalCard>& boards) {
  for (const Declaration& declaration : declarations) {
    for (const auto& [address, profile] : declaration.by_address) {
      if (FindBy(boards, &PhysicalCard::address, address) == nullptr)
        return Invalid("the node has no card at {}", address);
    }
  }
  return OkStatus();
}

}  // namespace amvgpu
