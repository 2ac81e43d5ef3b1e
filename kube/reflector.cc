#include "kube/reflector.h"

#include <algorithm>

#include "base/collections.h"
#include "base/files.h"
#include "kube/paths.h"

namespace amvgpu::kube {
namespace {

using std::chrono::seconds;

// Beyond the longest watch: time enough for one failure and one more try.
constexpr seconds kStaleAfter{15};
// After a failure. Only its end proves that a quiet watch works again.
constexpr seconds kTrialWatch{3};
// How late a watch may end. A busy server starts its timer only once it has admitted the request.
constexpr seconds kWatchGrace{3};
constexpr seconds kTrialWatchGrace{10};
// A refused connection costs the server nothing, and it may be back at any moment.
constexpr seconds kReconnectEvery{1};

std::string UidOf(const json::value& object) { return AsString(At(object, {"metadata", "uid"})); }

std::vector<std::string> CollectionsOf(const Source& source, const std::string& ns) {
  return source.path.empty() ? CollectionPaths(source.kind, ns) : std::vector{source.path};
}

bool MeansAbsence(const Source& source, const Status& status) {
  return source.path.empty() ? IsNotInstalled(source.kind, status)
                             : status.code() == StatusCode::kNotFound;
}

std::vector<std::string> PathsOf(const Source& source) {
  std::vector<std::string> paths = CollectionsOf(source, source.ns);
  for (std::string& path : paths) {
    if (!source.field_selector.empty()) path += "?fieldSelector=" + Escape(source.field_selector);
  }
  return paths;
}

}  // namespace

Reflector::Reflector(Client& client, Source source, Handlers handlers)
    : client_(client),
      source_(std::move(source)),
      paths_(PathsOf(source_)),
      handlers_(std::move(handlers)),
      state_{.kind = source_.kind} {
  worker_.Start([this](const std::stop_token& stop) { return Step(stop); });
}

Reflector::State Reflector::state() const {
  const MutexLock lock(mutex_);
  State state = state_;
  state.age = state.absent ? Duration(0) : -TimeLeft(confirmed_);
  state.stale = state.age > source_.longest_watch + kStaleAfter;
  return state;
}

Status Reflector::CheckCurrent() const {
  const State now = state();
  const std::string cause = now.failure.empty() ? "" : ": " + now.failure;
  if (!now.synced) return Unavailable("still reading the cluster's {} objects{}", now.kind, cause);
  if (!now.stale) return OkStatus();
  return Unavailable("the cache of {} objects is stale, with no answer for {} s{}", now.kind,
                     now.age / seconds(1), cause);
}

void Reflector::Relist() {
  const MutexLock lock(mutex_);
  state_.fresh = false;
  relist_wanted_ = true;
  interrupt_.request_stop();
  worker_.Wake();
}

void Reflector::LookAgain() {
  if (state().absent) worker_.Wake();
}

Duration Reflector::Step(const std::stop_token& shutdown) {
  if (Clock::now() < not_before_) return TimeLeft(not_before_);
  std::stop_source interrupt;
  const std::stop_token stop = interrupt.get_token();
  const std::stop_callback pass_on(shutdown, [&] { interrupt.request_stop(); });
  {
    const MutexLock lock(mutex_);
    interrupt_ = interrupt;
    if (std::exchange(relist_wanted_, false) || (version_.empty() && !listing_))
      listing_ = Listing();
  }
  const Status status = listing_ ? ContinueList(*listing_, stop) : Watch(stop);
  if (stop.stop_requested()) return Duration(0);
  if (!status.ok()) return NoteFailure(status);
  NoteSuccess();
  if (!state().absent) return Duration(0);
  not_before_ = After(seconds(1));  // however often LookAgain() is called
  return absence_backoff_.Next();
}

Status Reflector::ContinueList(Listing& listing, const std::stop_token& stop) {
  const auto take = [&](const json::value& object) {
    uids_[UidOf(object)] = lists_begun_;
    handlers_.update(object);
  };
  Status status;
  for (; listing.path < paths_.size(); listing = {.path = listing.path + 1}) {
    if (listing.cursor.token.empty()) ++lists_begun_;
    status = client_.ListPage(paths_[listing.path], listing.cursor, take, kWhileItProgresses, stop);
    if (!MeansAbsence(source_, status)) break;
  }
  const bool absent = listing.path == paths_.size();
  if (absent) {
    listing = {};
    ++lists_begun_;
    status = ConfirmAbsence();
  } else if (status.code() == StatusCode::kOutOfRange) {
    // The list has outlasted its version, which etcd keeps for five minutes. Fewer pages may not.
    listing = {
        .cursor = {.page_size = std::min(4 * listing.cursor.page_size, ListCursor::kLargestPage)},
        .has_expired = true};
  }
  if (status.ok() && (absent || listing.cursor.complete)) FinishList(listing, absent);
  return status;
}

// A proxy in between can answer 404 too, so the API's discovery must agree.
Status Reflector::ConfirmAbsence() {
  if (state().absent) return OkStatus();
  for (const std::string& collection : CollectionsOf(source_, "")) {
    const StatusOr<json::value> api = client_.Get(FolderOf(collection), Soon());
    if (api.status().code() == StatusCode::kNotFound) continue;
    RETURN_IF_ERROR(api.status());
    const auto is_ours = [&](const json::value& resource) {
      return AsString(At(resource, {"name"})) == BaseName(collection);
    };
    if (FindIf(AsArray(At(*api, {"resources"})), is_ours) != nullptr)
      return Unavailable("the list answered 404, but the API server has this kind");
  }
  // The server must also show that not every path gives 404.
  return client_.Get("/version", Soon()).status();
}

void Reflector::FinishList(const Listing& listing, bool absent) {
  absl::erase_if(uids_, [&](const auto& it) {
    if (it.second != lists_begun_) handlers_.remove(it.first);
    return it.second != lists_begun_;
  });
  watched_path_ = paths_[listing.path];
  version_ = listing.cursor.version;
  listing_.reset();
  if (!absent) absence_backoff_.Reset();
  MutexLock lock(mutex_);
  state_.synced = true;
  state_.absent = absent;
  state_.lists += absent ? 0 : 1;
  confirmed_ = Clock::now();
  lock.unlock();
  handlers_.listed();
  lock.lock();
  state_.fresh = !relist_wanted_;
}

Status Reflector::Watch(const std::stop_token& stop) {
  const Duration usual = Jittered(Duration(source_.longest_watch) * 2 / 3);
  const bool is_trial = !state().failure.empty();
  const seconds duration = is_trial ? kTrialWatch : std::chrono::ceil<seconds>(usual);
  const Duration grace = is_trial ? Duration(kTrialWatchGrace) : kWatchGrace + watch_delay_;
  const Deadline started = Clock::now();
  const std::string from = version_;
  Status status = client_.Watch(
      watched_path_, from, duration, grace, [this](const json::value& event) { Apply(event); },
      stop);
  // An event that cannot be read would come again on every resumption.
  if (status.code() == StatusCode::kOutOfRange || status.code() == StatusCode::kInvalidArgument ||
      MeansAbsence(source_, status))
    version_.clear();
  if (status.ok() && version_ == from && Clock::now() - started < seconds(1))
    return Unavailable("the watch ended at once");
  if (status.ok())
    watch_delay_ = std::clamp<Duration>(-TimeLeft(started + duration), {}, kTrialWatchGrace);
  if (status.ok() || (!version_.empty() && version_ != from)) backoff_.Reset();
  return status;
}

void Reflector::Apply(const json::value& event) {
  const json::value& object = At(event, {"object"});
  const json::value& type = At(event, {"type"});
  version_ = AsString(At(object, {"metadata", "resourceVersion"}));
  if (type == "DELETED") {
    uids_.erase(UidOf(object));
    handlers_.remove(UidOf(object));
  } else if (type != "BOOKMARK") {
    uids_[UidOf(object)] = lists_begun_;
    handlers_.update(object);
  }
  NoteSuccess();
}

void Reflector::NoteSuccess() {
  if (listing_ && listing_->has_expired) return;
  problem_.Report("");
  // Not after a whole list: if each watch then fails, the lists must still slow down.
  if (listing_) backoff_.Reset();
  const MutexLock lock(mutex_);
  state_.failure.clear();
  confirmed_ = Clock::now();
}

Duration Reflector::NoteFailure(const Status& failure) {
  // An expired watch is routine.
  if (failure.code() != StatusCode::kOutOfRange || listing_)
    problem_.Report(fmt::format("cannot follow {}: {}", paths_.front(), Message(failure)));
  const Duration pause =
      CouldNotConnect(failure) ? Jittered(kReconnectEvery) : backoff_.Next(failure);
  not_before_ = After(RetryAfter(failure).value_or(Duration(0)));
  const MutexLock lock(mutex_);
  state_.failure = Message(failure);
  ++state_.failures;
  state_.absent = false;  // it is unknown now, and must be confirmed again
  return pause;
}

}  // namespace amvgpu::kube
