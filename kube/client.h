#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "kube/transport.h"
#include "model/object_key.h"

namespace amvgpu::kube {

// For calls that no one is waiting on.
inline Deadline Soon() { return After(std::chrono::seconds(10)); }

// For a list that may take as long as it needs. Each of its pages still has a time limit.
inline constexpr Deadline kWhileItProgresses = Deadline::max();

std::string PodPath(const PodName& pod);
std::string NodePath(const std::string& node);
std::string PodsOfNodePath(const std::string& node);
std::string Escape(std::string_view text);

json::object ToJsonObject(const StringMap& tags);

// A merge patch that sets these. With a `uid`, it fails on a newer object of the same name.
json::value MetadataPatch(const StringMap& annotations, const std::string& uid = "",
                          const StringMap& labels = {});

// The same for annotations alone, where an empty value removes its key.
json::value AnnotationChanges(const StringMap& annotations, const std::string& uid);

// The body for PodPath(pod) + "/eviction". It fails on a newer pod of the same name.
json::value EvictionOf(const PodName& pod, const std::string& uid);

// How far a paged list has come.
struct ListCursor {
  static constexpr int kLargestPage = 4000;

  int page_size = 250;
  size_t page_bytes = 0;  // of the last page
  std::string token;      // for the next page
  std::string version;    // to watch from, once it is complete
  bool complete = false;
};

// The Kubernetes API. Thread-safe.
//
// A call that the server throttles is repeated after the pause that the server asks for, as long as
// the deadline allows.
//
// 404 gives kNotFound, 409 kAborted, 410 kOutOfRange, 401 and 403 kPermissionDenied, and other
// refusals kInvalidArgument. After kUnavailable, a write may or may not have landed.
class Client {
 public:
  // Copy what it must keep into a value of its own: the argument's storage ends with the call.
  using Visitor = std::function<void(const json::value&)>;

  // `may_repeat` is asked before each repeat, for a caller whose right to write can end.
  explicit Client(
      Connection connection, std::function<bool()> may_repeat = [] { return true; })
      : transport_(std::move(connection)), may_repeat_(std::move(may_repeat)) {}

  StatusOr<json::value> Get(const std::string& path, Deadline deadline);
  StatusOr<std::string> GetText(const std::string& path, Deadline deadline);
  Status Create(const std::string& path, const json::value& object, Deadline deadline);
  // Never repeated: for a Binding, which must land by its deadline or not at all, and for an
  // eviction, where 429 means that a disruption budget forbids it.
  Status CreateOnce(const std::string& path, const json::value& object, Deadline deadline);
  // Like Create, with the object as the server has made it.
  StatusOr<json::value> Post(const std::string& path, const json::value& object, Deadline deadline);
  Status Replace(const std::string& path, const json::value& object, Deadline deadline);
  // Like Replace, with the object as the server has stored it.
  StatusOr<json::value> Put(const std::string& path, const json::value& object, Deadline deadline);
  StatusOr<json::value> MergePatch(const std::string& path, const json::value& patch,
                                   Deadline deadline);

  // Merges lists by their items' keys. Only Kubernetes' own kinds take it.
  StatusOr<json::value> StrategicPatch(const std::string& path, const json::value& patch,
                                       Deadline deadline);
  Status JsonPatch(const std::string& path, const json::value& patch, Deadline deadline);
  Status Delete(const std::string& path, const json::value& options, Deadline deadline);

  // Reads an object, and applies the merge patch that `patch_for` makes of it, unless that is
  // empty.
  // If someone else writes in between, it starts again.
  using PatchMaker = std::function<StatusOr<json::object>(const json::value&)>;
  Status Amend(const std::string& path, const PatchMaker& patch_for);

  // Reads the collection afresh, page by page. Returns the version to watch from.
  StatusOr<std::string> List(const std::string& path, const Visitor& item, Deadline deadline);
  // The same, but faster: an item's storage ends with the call, so a copy must be given another.
  StatusOr<std::string> Scan(const std::string& path, const Visitor& item, Deadline deadline);

  // Tries once to read the next page, as Scan does. After a failure the cursor is unchanged.
  Status ListPage(const std::string& path, ListCursor& cursor, const Visitor& item,
                  Deadline deadline, const std::stop_token& stop = {});

  // Passes on each event after `version`, until the server ends the watch after `duration`. If it
  // has not done so `grace` later, the connection is silent and the call fails.
  Status Watch(const std::string& path, const std::string& version, std::chrono::seconds duration,
               Duration grace, const Visitor& event, const std::stop_token& stop);

 private:
  StatusOr<std::string> CallOnce(const HttpRequest& request);
  StatusOr<std::string> CallForText(const HttpRequest& request);
  StatusOr<json::value> Call(const HttpRequest& request);

  Status RetryWhileThrottled(Deadline deadline, const std::function<Status()>& attempt) const;

  Transport transport_;
  const std::function<bool()> may_repeat_;
};

}  // namespace amvgpu::kube
