#include "kube/mirror.h"

#include <algorithm>

namespace amvgpu::kube {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

std::string UidOf(const json::value& object) { return AsString(At(object, {"metadata", "uid"})); }

}  // namespace

Mirror::Mirror(Client& client, std::string path, Handlers handlers)
    : client_(client), path_(std::move(path)), handlers_(std::move(handlers)) {
  worker_.Start([this](const std::stop_token& stop) { return Step(stop); });
}

void Mirror::Relist() {
  const std::lock_guard lock(mutex_);
  fresh_ = false;
  interrupt_.request_stop();
  worker_.Wake();
}

bool Mirror::fresh() const {
  const std::lock_guard lock(mutex_);
  return fresh_;
}

Status Mirror::List(const std::stop_token& stop) {
  std::set<std::string> present;
  const auto take = [&](const json::value& object) {
    present.insert(UidOf(object));
    uids_.insert(UidOf(object));
    handlers_.update(object);
  };
  const StatusOr<std::string> version = client_.List(path_, take, After(minutes(2)), stop);
  // A kind that is not installed has no objects.
  if (version.status().code() != StatusCode::kNotFound) RETURN_IF_ERROR(version.status());
  version_ = version.value_or("");
  for (const std::string& uid : uids_) {
    if (!present.contains(uid)) handlers_.remove(uid);
  }
  uids_ = std::move(present);
  next_list_ = After(minutes(10));
  synced_ = true;
  handlers_.listed();
  const std::lock_guard lock(mutex_);
  fresh_ = !stop.stop_requested();
  return OkStatus();
}

void Mirror::Apply(const json::value& event) {
  const json::value& object = At(event, {"object"});
  const json::value& type = At(event, {"type"});
  version_ = AsString(At(object, {"metadata", "resourceVersion"}));
  if (type == "DELETED") {
    uids_.erase(UidOf(object));
    handlers_.remove(UidOf(object));
  } else if (type != "BOOKMARK") {
    uids_.insert(UidOf(object));
    handlers_.update(object);
  }
}

Duration Mirror::Step(const std::stop_token& shutdown) {
  std::stop_source interrupt;
  const std::stop_token stop = interrupt.get_token();
  const std::stop_callback pass_on(shutdown, [&] { interrupt.request_stop(); });
  std::unique_lock lock(mutex_);
  interrupt_ = interrupt;
  if (!fresh_) version_.clear();
  lock.unlock();

  const Deadline started = Clock::now();
  Status status = version_.empty() || started > next_list_ ? List(stop) : OkStatus();
  if (status.ok() && version_.empty()) return seconds(10);
  if (status.ok()) {
    status = client_.Watch(
        path_, version_, minutes(5), [this](const json::value& event) { Apply(event); }, stop);
  }
  if (!status.ok()) version_.clear();
  const bool routine =
      status.ok() || status.code() == StatusCode::kOutOfRange || stop.stop_requested();
  problem_.Report(routine ? "" : fmt::format("cannot follow {}: {}", path_, Message(status)));
  // Back off while attempts end quickly, whatever the reason.
  pause_ = Clock::now() - started > seconds(10)
               ? Duration(0)
               : std::clamp<Duration>(pause_ * 2, Duration(100), seconds(3));
  return pause_;
}

}  // namespace amvgpu::kube
