#include "kube/watch_stream.h"

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>

#include "kube/backoff.h"

namespace amvgpu::kube {

Status RefusalOf(long http_status, const json::value& body, std::chrono::seconds retry_after) {
  StatusCode code = http_status / 100 == 4 && http_status != 429 ? StatusCode::kInvalidArgument
                                                                 : StatusCode::kUnavailable;
  if (http_status == 401 || http_status == 403) code = StatusCode::kPermissionDenied;
  if (http_status == 404) code = StatusCode::kNotFound;
  if (http_status == 409) code = StatusCode::kAborted;
  if (http_status == 410) code = StatusCode::kOutOfRange;
  for (const json::value& cause : AsArray(At(body, {"details", "causes"}))) {
    // As after etcd is restored from a backup: the version is no more use than an expired one.
    if (At(cause, {"reason"}) == "ResourceVersionTooLarge") code = StatusCode::kOutOfRange;
  }
  Status refusal =
      Error(code, "the API server answered {}: {}", http_status, AsString(At(body, {"message"})));
  const std::chrono::seconds pause(std::clamp<std::int64_t>(
      std::max(retry_after.count(),
               AsInteger(At(body, {"details", "retryAfterSeconds"})).value_or(0)),
      0, 3600));
  const bool may_retry =
      code == StatusCode::kUnavailable && (http_status == 429 || pause.count() > 0);
  return may_retry ? WithRetryAfter(std::move(refusal), pause) : refusal;
}

Status WatchStream::Take(std::string_view piece) {
  for (;;) {
    const size_t end = piece.find('\n');
    const std::string_view part = piece.substr(0, end);
    if (pending_.size() + part.size() > kLongestEvent)
      return Invalid("a watch event is longer than {} bytes", kLongestEvent);
    pending_ += part;
    if (end == std::string_view::npos) return OkStatus();
    RETURN_IF_ERROR(Deliver(pending_));
    pending_.clear();
    piece.remove_prefix(end + 1);
  }
}

Status WatchStream::Deliver(std::string_view line) const {
  json::monotonic_resource memory(2 * line.size());
  ASSIGN_OR_RETURN(const json::value event, ParseJson(line, &memory));
  const json::value& object = At(event, {"object"});
  if (At(event, {"type"}) == "ERROR")
    return RefusalOf(AsInteger(At(object, {"code"})).value_or(500), object);
  on_event_(event);
  return OkStatus();
}

}  // namespace amvgpu::kube
