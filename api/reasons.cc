#include "api/reasons.h"

#include <algorithm>
#include <array>

#include "api/names.h"

namespace amvgpu {

Status WithReason(const Status& status, const char* reason) {
  return status.ok() ? status : Error(status.code(), "{} [{}]", Message(status), reason);
}

bool HasReason(std::string_view text, std::string_view reason) {
  struct Phrase {
    std::string_view reason;
    std::string_view words;
  };
  constexpr std::array kPhrasesOf020 = {Phrase{reasons::kNotBooked, "nodeName"},
                                        Phrase{reasons::kInvalidBooking, names::kAllocated},
                                        Phrase{reasons::kNoRoomYet, "no room on GPU"},
                                        Phrase{reasons::kGrantLost, "lost or damaged"},
                                        Phrase{reasons::kRenumbered, "renumbered"},
                                        Phrase{reasons::kCardFault, " is unhealthy: "},
                                        Phrase{reasons::kCardFault, "no longer offers GPU"}};
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return has(fmt::format("[{}]", reason)) || std::ranges::any_of(kPhrasesOf020, [&](Phrase it) {
           return it.reason == reason && has(it.words);
         });
}

bool WasRejectedByKubelet(const Pod& pod) {
  return pod.phase == "Failed" &&
         (pod.reason == "UnexpectedAdmissionError" || pod.reason.starts_with("OutOf"));
}

}  // namespace amvgpu
