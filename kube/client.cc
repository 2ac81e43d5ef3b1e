#include "kube/client.h"

#include <boost/json/monotonic_resource.hpp>
#include <cctype>
#include <thread>

#include "base/text.h"
#include "kube/backoff.h"
#include "kube/watch_stream.h"

namespace amvgpu::kube {
namespace {

constexpr size_t kLongestAnswer = 256 << 20;
constexpr size_t kLongestMessage = 500;
constexpr Duration kPageTimeout = std::chrono::seconds(65);  // the API server's own is 60 s

bool IsSuccess(long http_status) { return http_status / 100 == 2; }

Status RefusalIn(const HttpAnswer& answer, const std::string& body) {
  // A proxy in between answers in plain text.
  return RefusalOf(
      answer.status,
      ParseJson(body).value_or(json::object{{"message", Trim(body).substr(0, kLongestMessage)}}),
      answer.retry_after);
}

StatusOr<json::value> ParseAnswer(const StatusOr<std::string>& body,
                                  json::storage_ptr storage = {}) {
  RETURN_IF_ERROR(body.status());
  StatusOr<json::value> answer = ParseJson(*body, std::move(storage));
  if (!answer.ok()) return Unavailable("the API server sent {}", Message(answer.status()));
  return answer;
}

std::string WithQuery(const std::string& path, const std::string& query) {
  return path + (path.find('?') == std::string::npos ? "?" : "&") + query;
}

}  // namespace

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    escaped += std::isalnum(byte) != 0 || c == '-' || c == '.' ? std::string(1, c)
                                                               : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

std::string PodPath(const PodName& pod) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", Escape(pod.ns), Escape(pod.name));
}

std::string NodePath(const std::string& node) { return "/api/v1/nodes/" + Escape(node); }

std::string PodsOfNodePath(const std::string& node) {
  return "/api/v1/pods?fieldSelector=" + Escape("spec.nodeName=" + node);
}

json::object ToJsonObject(const StringMap& tags) {
  json::object object;
  for (const auto& [key, value] : tags) object[key] = value;
  return object;
}

json::value MetadataPatch(const StringMap& annotations, const std::string& uid,
                          const StringMap& labels) {
  json::object metadata = {{"annotations", ToJsonObject(annotations)}};
  if (!uid.empty()) metadata["uid"] = uid;
  if (!labels.empty()) metadata["labels"] = ToJsonObject(labels);
  return json::object{{"metadata", metadata}};
}

json::value AnnotationChanges(const StringMap& annotations, const std::string& uid) {
  json::object changes;
  for (const auto& [key, value] : annotations)
    changes[key] = value.empty() ? json::value() : json::value(value);
  return json::object{
      {"metadata", json::object{{"uid", uid}, {"annotations", std::move(changes)}}}};
}

json::value EvictionOf(const PodName& pod, const std::string& uid) {
  return {{"apiVersion", "policy/v1"},
          {"kind", "Eviction"},
          {"metadata", json::object{{"name", pod.name}}},
          {"deleteOptions", json::object{{"preconditions", json::object{{"uid", uid}}}}}};
}

// Like client-go, it gives up after ten repeats.
Status Client::RetryWhileThrottled(Deadline deadline,
                                   const std::function<Status()>& attempt) const {
  constexpr int kMaxRetries = 10;
  Backoff backoff(Duration(100), std::chrono::seconds(5));
  for (int retries = 0;; ++retries) {
    Status status = attempt();
    if (!RetryAfter(status) || retries == kMaxRetries) return status;
    const Duration pause = backoff.Next(status);
    if (After(pause) >= deadline) return status;
    std::this_thread::sleep_for(pause);
    if (!may_repeat_()) return status;
  }
}

StatusOr<std::string> Client::CallOnce(const HttpRequest& request) {
  std::string body;
  const auto collect = [&](long, std::string_view piece) {
    return body.append(piece).size() <= kLongestAnswer;
  };
  ASSIGN_OR_RETURN(const HttpAnswer answer, transport_.Send(request, collect));
  if (IsSuccess(answer.status)) return body;
  return RefusalIn(answer, body);
}

StatusOr<std::string> Client::CallForText(const HttpRequest& request) {
  StatusOr<std::string> body;
  RETURN_IF_ERROR(
      RetryWhileThrottled(request.deadline, [&] { return (body = CallOnce(request)).status(); }));
  return body;
}

StatusOr<json::value> Client::Call(const HttpRequest& request) {
  return ParseAnswer(CallForText(request));
}

StatusOr<json::value> Client::Get(const std::string& path, Deadline deadline) {
  return Call({"GET", path, deadline});
}

Status Client::Create(const std::string& path, const json::value& object, Deadline deadline) {
  return Post(path, object, deadline).status();
}

Status Client::CreateOnce(const std::string& path, const json::value& object, Deadline deadline) {
  return CallOnce({"POST", path, deadline, ToText(object)}).status();
}

StatusOr<json::value> Client::Post(const std::string& path, const json::value& object,
                                   Deadline deadline) {
  return Call({"POST", path, deadline, ToText(object)});
}

Status Client::Replace(const std::string& path, const json::value& object, Deadline deadline) {
  return Put(path, object, deadline).status();
}

StatusOr<json::value> Client::Put(const std::string& path, const json::value& object,
                                  Deadline deadline) {
  return Call({"PUT", path, deadline, ToText(object)});
}

StatusOr<std::string> Client::GetText(const std::string& path, Deadline deadline) {
  return CallForText({"GET", path, deadline});
}

StatusOr<json::value> Client::MergePatch(const std::string& path, const json::value& patch,
                                         Deadline deadline) {
  return Call({"PATCH", path, deadline, ToText(patch), "application/merge-patch+json"});
}

StatusOr<json::value> Client::StrategicPatch(const std::string& path, const json::value& patch,
                                             Deadline deadline) {
  return Call({"PATCH", path, deadline, ToText(patch), "application/strategic-merge-patch+json"});
}

Status Client::JsonPatch(const std::string& path, const json::value& patch, Deadline deadline) {
  return Call({"PATCH", path, deadline, ToText(patch), "application/json-patch+json"}).status();
}

Status Client::Delete(const std::string& path, const json::value& options, Deadline deadline) {
  return Call({"DELETE", path, deadline, ToText(options)}).status();
}

Status Client::Amend(const std::string& path, const PatchMaker& patch_for) {
  constexpr int kTries = 10;
  Status status;
  for (int i = 0; i < kTries && (i == 0 || status.code() == StatusCode::kAborted); ++i) {
    ASSIGN_OR_RETURN(const json::value object, Get(path, Soon()));
    ASSIGN_OR_RETURN(json::object patch, patch_for(object));
    if (patch.empty()) return OkStatus();
    patch.emplace("metadata", json::object()).first->value().as_object()["resourceVersion"] =
        At(object, {"metadata", "resourceVersion"});
    status = MergePatch(path, patch, Soon()).status();
  }
  return status;
}

StatusOr<std::string> Client::List(const std::string& path, const Visitor& item,
                                   Deadline deadline) {
  return Scan(
      path, [&](const json::value& object) { item(json::value(object, json::storage_ptr())); },
      deadline);
}

StatusOr<std::string> Client::Scan(const std::string& path, const Visitor& item,
                                   Deadline deadline) {
  // The API server's time for each page grows with the whole collection, so few large pages are
  // much quicker than many small ones.
  constexpr size_t kLargePageBytes = 4 << 20;
  ListCursor cursor;
  while (!cursor.complete) {
    RETURN_IF_ERROR(
        RetryWhileThrottled(deadline, [&] { return ListPage(path, cursor, item, deadline); }));
    if (cursor.page_bytes < kLargePageBytes && cursor.page_size < ListCursor::kLargestPage)
      cursor.page_size *= 2;
  }
  return cursor.version;
}

Status Client::ListPage(const std::string& path, ListCursor& cursor, const Visitor& item,
                        Deadline deadline, const std::stop_token& stop) {
  const std::string query =
      fmt::format("limit={}&continue={}", cursor.page_size, Escape(cursor.token));
  const StatusOr<std::string> body = CallOnce({.method = "GET",
                                               .path = WithQuery(path, query),
                                               .deadline = std::min(deadline, After(kPageTimeout)),
                                               .stop = stop});
  json::monotonic_resource memory;
  ASSIGN_OR_RETURN(const json::value page, ParseAnswer(body, &memory));
  // Some other JSON, as a proxy may send, must not pass for an empty list.
  if (!AsObject(page).contains("items")) return Unavailable("the API server sent no list");
  for (const json::value& object : AsArray(At(page, {"items"}))) item(object);
  cursor.token = AsString(At(page, {"metadata", "continue"}));
  cursor.version = AsString(At(page, {"metadata", "resourceVersion"}));
  cursor.page_bytes = body->size();
  cursor.complete = cursor.token.empty();
  return OkStatus();
}

Status Client::Watch(const std::string& path, const std::string& version,
                     std::chrono::seconds duration, Duration grace, const Visitor& event,
                     const std::stop_token& stop) {
  const std::string query =
      fmt::format("watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                  Escape(version), duration.count());
  WatchStream stream(event);
  std::string refusal;
  Status status;
  const auto take = [&](long http_status, std::string_view piece) {
    if (!IsSuccess(http_status)) return refusal.append(piece).size() <= WatchStream::kLongestEvent;
    status = stream.Take(piece);
    return status.ok();
  };
  const HttpRequest request{.method = "GET",
                            .path = WithQuery(path, query),
                            .deadline = After(duration + grace),
                            .stop = stop};
  ASSIGN_OR_RETURN(const HttpAnswer answer, transport_.Send(request, take));
  if (IsSuccess(answer.status) || stop.stop_requested()) return status;
  return RefusalIn(answer, refusal);
}

}  // namespace amvgpu::kube
