#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace amvgpu {

// An init container runs beside the sidecars before it; all others run together.
enum class Role : std::uint8_t { kInit, kSidecar, kApp };

// The most that a pod needs at any one time, by Kubernetes' rule. `Amount` is a number, or a type
// with
// += and RaiseTo, which takes the larger of each of its parts.
template <typename Amount>
class Peak {
 public:
  // With `init_done`, the init containers have ended and count no more.
  explicit Peak(bool init_done = false) : init_done_(init_done) {}

  // In the order of the pod's containers.
  void Add(Role role, const Amount& amount) {
    if (role != Role::kInit) {
      lasting_ += amount;
    } else if (!init_done_) {
      Amount beside_sidecars = lasting_;
      beside_sidecars += amount;
      Raise(during_init_, beside_sidecars);
    }
  }

  Amount Get() const {
    Amount peak = lasting_;
    Raise(peak, during_init_);
    return peak;
  }

 private:
  static void Raise(Amount& amount, const Amount& floor) {
    if constexpr (std::is_arithmetic_v<Amount>) {
      amount = std::max(amount, floor);
    } else {
      amount.RaiseTo(floor);
    }
  }

  bool init_done_;
  Amount lasting_{};
  Amount during_init_{};
};

}  // namespace amvgpu
