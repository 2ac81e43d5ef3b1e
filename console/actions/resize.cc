#include "console/actions/resize.h"

#include <thread>

#include "api/booking.h"
#include "api/cluster_objects.h"
#include "api/names.h"
#include "api/requests.h"
#include "base/collections.h"
#include "base/text.h"
#include "console/actions/cards.h"

namespace amvgpu::console {
namespace {

StatusOr<ClusterPod> GetRunningPod(kube::Client& client, const PodName& name) {
  if (name.name.find('/') != std::string::npos)
    return Invalid("only a pod can be resized; name one of the pods of {}", Quote(name.name));
  const StatusOr<json::value> object = client.Get(kube::PodPath(name), kube::Soon());
  if (name.name.empty() || object.status().code() == StatusCode::kNotFound)
    return Error(StatusCode::kNotFound, "there is no pod {} in namespace {}", Quote(name.name),
                 name.ns);
  RETURN_IF_ERROR(object.status());
  ClusterPod pod = ReadClusterPod(*object);
  if (pod.phase != "Running" || pod.deleting)
    return Invalid("pod {} is not running, so it cannot be resized", name.Text());
  return pod;
}

StatusOr<std::string> ChooseContainer(const Pod& pod, const std::string& named) {
  std::vector<std::string> with_gpus;
  for (const Container& container : pod.containers) {
    if (IsResizable(container) && !Contains(with_gpus, container.name))
      with_gpus.push_back(container.name);
  }
  if (with_gpus.empty()) return Invalid("pod {} has no GPU", pod.name.Text());
  if (named.empty() ? with_gpus.size() == 1 : Contains(with_gpus, named))
    return named.empty() ? with_gpus.front() : named;
  return Invalid("name one of the containers that have a GPU: {}", Join(with_gpus, ", "));
}

// Members may not read nodes, and then learn this only when the time has run out.
Status CheckMode(kube::Client& client, const Pod& pod) {
  const StatusOr<NodeView> node = GetNode(client, pod.node);
  if (!node.ok() || !node->status || node->status->mode == "coordinator") return OkStatus();
  return Invalid("resizing needs amvgpu's coordinator, and node {} is in mode {}", pod.node,
                 node->status->mode);
}

std::string DescribeSize(const Pod& pod, const std::string& container) {
  const Allocations allocations = ReadAllocations(pod).value_or(Allocations());
  std::vector<std::string> shares;
  for (size_t i = 0; i < allocations.size(); ++i) {
    for (const DeviceShare& share : allocations[i].shares) {
      if (pod.containers[i].name != container) continue;
      shares.push_back(
          fmt::format("{} MiB and {} CUs", share.memory.count,
                      share.cus == Cus{} ? "shared" : std::to_string(share.cus.count)));
    }
  }
  return Join(shares, "; ");
}

// The pod once the request has its final answer.
StatusOr<ClusterPod> AwaitAnswer(kube::Client& client, const Pod& asked, Deadline deadline) {
  const std::string request = ResizeRequestOf(asked);
  while (true) {
    std::this_thread::sleep_for(Duration(100));
    ASSIGN_OR_RETURN(ClusterPod pod, GetRunningPod(client, asked.name));
    if (pod.uid != asked.uid) return Invalid("pod {} has been replaced", asked.name.Text());
    const std::optional<ResizeStatus> status = ReadResizeStatus(pod);
    const bool is_taken_up = status && status->request == request;
    if (is_taken_up && !status->is_resizing()) return pod;
    if (!is_taken_up && ResizeRequestOf(pod) != request)
      return Error(StatusCode::kAborted, "someone else has asked for another size meanwhile");
    if (Clock::now() < deadline) continue;
    return Unavailable("{}. The request stands; `kubectl amvgpu explain` shows how it ends",
                       status && status->is_resizing()
                           ? fmt::format("node {} has not confirmed the resize yet", pod.node)
                           : "the coordinator has not answered yet");
  }
}

}  // namespace

StatusOr<std::string> ResizePod(kube::Client& client, const ResizeOrder& order) {
  ASSIGN_OR_RETURN(ClusterPod pod, GetRunningPod(client, order.pod));
  ASSIGN_OR_RETURN(const std::string container, ChooseContainer(pod, order.container));
  RETURN_IF_ERROR(CheckMode(client, pod));

  // The annotation keeps what has been granted before, and nothing that was refused.
  StringMap before = {{names::kResize, ""}, {names::kResizeId, ""}};
  if (const std::optional<ResizeStatus> status = ReadResizeStatus(pod);
      !status || status->state != ResizeStatus::State::kRefused ||
      status->request != ResizeRequestOf(pod)) {
    for (auto& [key, value] : before) value = ValueOf(pod.annotations, key);
  }
  WantedSizes sizes = ParseWantedSizes(before[names::kResize]).value_or(WantedSizes());
  if (order.size.memory) sizes[container].memory = order.size.memory;
  if (order.size.cores) sizes[container].cores = order.size.cores;
  const StringMap request = {{names::kResize, EncodeWantedSizes(sizes)},
                             {names::kResizeId, fmt::format("{}-{}", pod.version, CalendarNow())}};
  const auto annotate = [&](const StringMap& annotations) {
    return client
        .MergePatch(kube::PodPath(pod.name), kube::AnnotationChanges(annotations, pod.uid),
                    kube::Soon())
        .status();
  };
  RETURN_IF_ERROR(annotate(request));
  for (const auto& [key, value] : request) pod.annotations[key] = value;

  ASSIGN_OR_RETURN(const ClusterPod answered, AwaitAnswer(client, pod, order.deadline));
  const ResizeStatus status = ReadResizeStatus(answered).value_or(ResizeStatus());
  if (status.state == ResizeStatus::State::kDone)
    return fmt::format("pod/{} resized: container {} has {}", pod.name.name, container,
                       DescribeSize(answered, container));
  if (ResizeRequestOf(answered) == status.request) annotate(before).IgnoreError();
  return Invalid("pod {} keeps its size: {}", pod.name.Text(), status.message);
}

}  // namespace amvgpu::console
