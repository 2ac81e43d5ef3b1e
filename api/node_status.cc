#include "api/node_status.h"

#include <array>

#include "base/collections.h"
#include "base/json.h"

namespace amvgpu {
namespace {

constexpr int kStatusVersion = 1;
// In the order of Progress::Phase.
constexpr std::array<std::string_view, 8> kPhases = {"",     "Applied",     "Draining", "Switching",
                                                     "Busy", "NeedsReload", "Refused",  "Failed"};

// In the order of NodeProblem::Reason.
constexpr std::array<std::string_view, 7> kProblemReasons = {
    "", "NoGPU", "AllExcluded", "NoDriver", "RivalPlugin", "StateFolder", ""};

NodeProblem DecodeProblem(std::string_view code, std::string message) {
  using enum NodeProblem::Reason;
  if (message.empty()) return {};
  for (size_t i = 1; i < static_cast<size_t>(kOther); ++i) {
    if (kProblemReasons[i] == code)
      return {static_cast<NodeProblem::Reason>(i), std::move(message)};
  }
  // 0.2.0 gives only words.
  if (message.starts_with("another program hands out")) return {kRival, std::move(message)};
  const bool is_excluded = message.find("excluded") != std::string::npos;
  return {is_excluded ? kAllExcluded : kOther, std::move(message)};
}

json::object WithoutBlanks(const json::object& full) {
  json::object object;
  for (const auto& [key, value] : full) {
    const bool is_blank = value == "" || value == false || value == 0 ||
                          (value.is_array() && value.get_array().empty());
    if (!is_blank) object[key] = value;
  }
  return object;
}

json::object Encode(const CardStatus& card) {
  const auto& [board, health, progress, missing_partitions] = card;
  return WithoutBlanks({{"address", board.address},
                        {"profile", board.modes.current.Text()},
                        {"computeModes", ToJsonArray(board.modes.compute_choices)},
                        {"memoryModes", ToJsonArray(board.modes.memory_choices)},
                        {"virtualFunction", board.is_virtual_function},
                        {"excluded", board.excluded},
                        {"fault", health.fault},
                        {"lasting", health.lasting},
                        {"missing", health.missing},
                        {"warning", health.warning},
                        {"missingPartitions", missing_partitions},
                        {"wanted", progress.wanted.Text()},
                        {"phase", NameOf(progress.phase)},
                        {"message", progress.message}});
}

CardStatus DecodeCard(const json::value& card) {
  const auto text = [&](std::string_view key) { return AsString(At(card, {key})); };
  const auto flag = [&](std::string_view key) { return IsTrue(At(card, {key})); };
  const auto profile = [&](std::string_view key) {
    return ParseProfile(text(key)).value_or(Profile());
  };
  CardStatus status{.board = {text("address"),
                              {profile("profile"), AsStrings(At(card, {"computeModes"})),
                               AsStrings(At(card, {"memoryModes"}))},
                              flag("virtualFunction"),
                              flag("excluded")},
                    .health = {text("fault"), flag("lasting"), flag("missing"), text("warning")},
                    .progress = {.wanted = profile("wanted"), .message = text("message")},
                    .missing_partitions =
                        static_cast<int>(AsInteger(At(card, {"missingPartitions"})).value_or(0))};
  for (size_t i = 0; i < kPhases.size(); ++i) {
    if (kPhases[i] == text("phase")) status.progress.phase = static_cast<Progress::Phase>(i);
  }
  return status;
}

}  // namespace

std::string_view NameOf(Progress::Phase phase) { return kPhases.at(static_cast<size_t>(phase)); }

const CardStatus* NodeStatus::FindCard(const std::string& address) const {
  return FindIf(cards, [&](const CardStatus& card) { return card.board.address == address; });
}

std::string EncodeNodeStatus(const NodeStatus& status) {
  json::array cards;
  for (const CardStatus& card : status.cards) cards.push_back(Encode(card));
  return ToText(WithoutBlanks(
      {{"version", kStatusVersion},
       {"release", status.release},
       {"mode", status.mode},
       {"problem", status.problem.message},
       {"problemReason", kProblemReasons.at(static_cast<size_t>(status.problem.reason))},
       {"noDmem", status.no_dmem},
       {"partitionProblem", status.partition_problem},
       {"hasKfdNode", status.has_kfd_node},
       {"groups", json::array(status.groups.begin(), status.groups.end())},
       {"cards", cards},
       {"namespace", status.own_namespace},
       {"dmemHeadroomMiB", status.dmem_headroom.count},
       {"servesClaims", status.serves_claims},
       {"noClaims", status.no_claims},
       {"resizes", status.resizes}}));
}

StatusOr<NodeStatus> DecodeNodeStatus(std::string_view text) {
  ASSIGN_OR_RETURN(const json::value object, ParseJson(text));
  if (At(object, {"version"}) != kStatusVersion)
    return Invalid("its format version is not {}", kStatusVersion);
  const auto field = [&](std::string_view key) { return AsString(At(object, {key})); };
  NodeStatus status{field("release"),
                    field("mode"),
                    DecodeProblem(field("problemReason"), field("problem")),
                    field("noDmem"),
                    field("partitionProblem"),
                    IsTrue(At(object, {"hasKfdNode"}))};
  for (const json::value& group : AsArray(At(object, {"groups"})))
    status.groups.push_back(AsInteger(group).value_or(0));
  for (const json::value& card : AsArray(At(object, {"cards"})))
    status.cards.push_back(DecodeCard(card));
  status.own_namespace = field("namespace");
  status.dmem_headroom = MiB{AsInteger(At(object, {"dmemHeadroomMiB"})).value_or(0)};
  status.serves_claims = IsTrue(At(object, {"servesClaims"}));
  status.no_claims = field("noClaims");
  status.resizes = IsTrue(At(object, {"resizes"}));
  return status;
}

}  // namespace amvgpu
