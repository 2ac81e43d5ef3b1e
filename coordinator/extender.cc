#include "coordinator/extender.h"

#include <ctime>

#include "base/log.h"
#include "model/names.h"

namespace amvgpu {
namespace {

// The API server gives up on a request after a minute, so no older write can still land.
constexpr auto kWriteMayLandFor = std::chrono::seconds(90);
// kube-scheduler retries a waiting pod at least every five minutes.
constexpr auto kRememberApplicantsFor = std::chrono::minutes(15);

}  // namespace

Extender::Extender(kube::Client& client)
    : client_(client),
      nodes_(client, "/api/v1/nodes",
             {.update =
                  [this](const json::value& object) {
                    const Node node = ReadNode(object);
                    Change([&](Book& book) {
                      if (const Status status = book.UpdateNode(node); !status.ok()) {
                        log::Warning("node {}: ignoring {}: {}", node.name, names::kRegistration,
                                     Message(status));
                      }
                    });
                  },
              .remove =
                  [this](const std::string& uid) {
                    Change([&](Book& book) { book.RemoveNode(uid); });
                  }}),
      pods_(client, "/api/v1/pods",
            {.update =
                 [this](const json::value& object) {
                   const Pod pod = ReadPod(object);
                   Change([&](Book& book) { book.UpdatePod(pod); });
                 },
             .remove =
                 [this](const std::string& uid) {
                   Change([&](Book& book) { book.RemovePod(uid); });
                 }}) {
  keeper_.Start([this](const std::stop_token&) {
    CancelFailedBinds();
    WakeWaitingPods();
    return std::chrono::seconds(15);
  });
}

Extender::~Extender() { keeper_.Stop(); }

Status Extender::Readiness() const {
  return nodes_.synced() && pods_.synced()
             ? OkStatus()
             : Unavailable("the coordinator is still reading nodes and pods");
}

void Extender::Change(const std::function<void(Book&)>& change) {
  const std::lock_guard lock(mutex_);
  change(book_);
  if (book_.has_new_room()) keeper_.Wake();
}

json::value Extender::Filter(const json::value& arguments) {
  if (const Status ready = Readiness(); !ready.ok()) return json::object{{"Error", Message(ready)}};
  const Pod pod = ReadPod(At(arguments, {"Pod"}));
  const std::vector<std::string> nodes = AsStrings(At(arguments, {"NodeNames"}));
  std::unique_lock lock(mutex_);
  const Book::Filtered filtered = book_.Filter(pod, nodes, Clock::now());
  lock.unlock();
  // "Unresolvable" keeps kube-scheduler from evicting pods for CPU where no card would fit.
  return {{"NodeNames", ToJsonArray(filtered.fitting)},
          {"FailedAndUnresolvableNodes", kube::ToJsonObject(filtered.reasons)}};
}

json::value Extender::Prioritize(const json::value& arguments) {
  constexpr int kHighestScore = 10;
  const Pod pod = ReadPod(At(arguments, {"Pod"}));
  const std::vector<std::string> nodes = AsStrings(At(arguments, {"NodeNames"}));
  std::unique_lock lock(mutex_);
  const std::optional<std::string> favourite = book_.Favourite(pod, nodes);
  lock.unlock();
  // Graded scores would drown in kube-scheduler's own, and undo binpack.
  json::array scores;
  if (favourite) scores.push_back({{"Host", *favourite}, {"Score", kHighestScore}});
  return scores;
}

json::value Extender::Bind(const json::value& arguments) {
  const auto field = [&](std::string_view key) { return AsString(At(arguments, {key})); };
  const Status status =
      BindPod({field("PodUID"), {field("PodNamespace"), field("PodName")}}, field("Node"));
  return json::object{{"Error", Message(status)}};
}

// The reservation stays whatever the answer: an earlier attempt's write may have landed.
Status Extender::BindPod(const Book::PodId& pod, const std::string& node) {
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::string allocated, book_.Reserve(pod.uid, node, Clock::now()));
  lock.unlock();
  const json::value annotations =
      kube::ToJsonObject(BookingAnnotations(allocated, node, std::time(nullptr)));
  const json::value binding = {
      {"metadata", {{"name", pod.name.name}, {"uid", pod.uid}, {"annotations", annotations}}},
      {"target", {{"kind", "Node"}, {"name", node}}}};
  RETURN_IF_ERROR(client_.Create(kube::PodPath(pod.name) + "/binding", binding, kube::Soon()));
  log::Info("bound {} to {}: {}", pod.name.Text(), node, allocated);
  return OkStatus();
}

// kube-scheduler may retry a pod before we have seen the room appear, and then sleep for five
// minutes. Any change to the pod makes it try again.
void Extender::WakeWaitingPods() {
  std::unique_lock lock(mutex_);
  book_.ForgetPodsFilteredBefore(Clock::now() - kRememberApplicantsFor);
  const std::vector<Book::PodId> pods = book_.TakePodsThatNowFit();
  lock.unlock();
  for (const Book::PodId& pod : pods) {
    const std::string now = std::to_string(
        std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch())
            .count());
    const Status status =
        client_
            .MergePatch(kube::PodPath(pod.name),
                        kube::MetadataPatch({{names::kWokenAt, now}}, pod.uid), kube::Soon())
            .status();
    if (!status.ok()) log::Info("cannot wake {}: {}", pod.name.Text(), Message(status));
  }
}

void Extender::CancelFailedBinds() {
  const Deadline cutoff = Clock::now() - kWriteMayLandFor;
  std::unique_lock lock(mutex_);
  const std::vector<Book::PodId> pods = book_.ReservationsBefore(cutoff);
  lock.unlock();
  for (const Book::PodId& pod : pods) {
    const StatusOr<json::value> object = client_.Get(kube::PodPath(pod.name), kube::Soon());
    if (!object.ok() && object.status().code() != StatusCode::kNotFound) continue;
    const Pod current = object.ok() ? ReadPod(*object) : Pod();
    if (current.uid == pod.uid && !current.node.empty()) continue;  // the watch will bring it
    Change([&](Book& book) { book.CancelReservation(pod.uid, cutoff); });
  }
}

}  // namespace amvgpu
