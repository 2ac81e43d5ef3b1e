// The states of a pod in the scheduler, and the moves between them. docs/concepts.md draws them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace amvgpu {

// In this order: from kNominated on it has a node, and from kAssumed on that room is really free.
enum class PodState : std::uint8_t {
  kPending,
  kNominated,  // room is reserved for it, but its victims may still be there
  kAssumed,    // the reserved room is free, and kube-scheduler may bind the pod
  kBinding,    // a Binding has been sent, and may have landed
  kBound,
  kEnded,  // a gang's member has ended, and its room is reserved for its replacement
};

// A pod may also stay in its state, and may be removed from any.
constexpr bool MayMove(PodState from, PodState to) {
  using enum PodState;
  const auto is_one_of = [to](std::initializer_list<PodState> states) {
    for (const PodState state : states) {
      if (state == to) return true;
    }
    return false;
  };
  switch (from) {
    case kPending:
      return is_one_of({kNominated, kAssumed, kBound});
    case kNominated:
      return is_one_of({kPending, kAssumed, kBound});
    case kAssumed:
      return is_one_of({kPending, kNominated, kBinding, kBound});
    case kBinding:
      return is_one_of({kPending, kBound});
    case kBound:
      return is_one_of({kEnded});
    case kEnded:
      break;
  }
  return false;
}

}  // namespace amvgpu
