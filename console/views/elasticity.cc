#include "console/views/elasticity.h"

#include "api/move.h"
#include "api/names.h"
#include "api/resize.h"

namespace amvgpu::console {
namespace {

std::string DescribeResize(const ClusterPod& pod) {
  const std::optional<ResizeStatus> status = ReadResizeStatus(pod);
  if (status && status->is_resizing())
    return "It is being resized: the new size is booked, and its node has yet to confirm it.";
  const std::string request = ResizeRequestOf(pod);
  if (!request.empty() && (!status || status->request != request))
    return "It asks for a resize, which the coordinator has not answered yet.";
  if (status && status->state == ResizeStatus::State::kRefused)
    return fmt::format("Its last resize was refused: {}.", status->message);
  return pod.is_resized ? "It has been resized, so its spec no longer shows its size." : "";
}

}  // namespace

std::vector<std::string> DescribeElasticity(const ClusterPod& pod) {
  std::vector<std::string> sentences = {DescribeResize(pod)};
  if (const std::optional<MiB> limit = ReadBurstLimit(pod))
    sentences.push_back(fmt::format(
        "It may burst into its card's unbooked memory, by at most {} MiB.", limit->count));
  if (const std::string& since = ValueOf(pod.annotations, names::kIdleSince); !since.empty())
    sentences.push_back(fmt::format("It has computed nothing on its GPU since {}.", since));
  if (const auto target = DecodeMoveTarget(ValueOf(pod.annotations, names::kMoveTo)); target.ok())
    sentences.push_back(fmt::format("It is being moved to node {}.", target->node));
  std::erase(sentences, "");
  return sentences;
}

}  // namespace amvgpu::console
