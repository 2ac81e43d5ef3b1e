#include "daemon/deviceplugin/registrar.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "daemon/deviceplugin/client.h"
#include "daemon/deviceplugin/sockets.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

using std::chrono::seconds;

constexpr Duration kQuickRetry{25};
// inotify does not tell of an instance that is killed, nor of a kubelet that is slow to answer.
constexpr Duration kWaryCheck{500};
constexpr Duration kIdleCheck{10'000};
constexpr auto kRetryQuicklyFor = seconds(3);

void DiscardEvents(const Descriptor& source) {
  std::array<char, 4096> buffer;
  while (read(source.get(), buffer.data(), buffer.size()) > 0) {
  }
}

}  // namespace

Registrar::Registrar(std::string kubelet_dir, std::string resource,
                     const InventoryMonitor& inventory, Allocator& allocator,
                     SupervisorLink* supervisor, std::optional<PluginPlace> place)
    : kubelet_dir_(std::move(kubelet_dir)),
      resource_(std::move(resource)),
      inventory_(inventory),
      allocator_(allocator),
      supervisor_(supervisor),
      place_(std::move(place)),
      wake_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)),
      subscription_(inventory.changed().Subscribe([this] { Wake(); })),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Status Registrar::Readiness() const {
  MutexLock lock(mutex_);
  RETURN_IF_ERROR(readiness_);
  lock.unlock();
  // The stream of a kubelet that has died seems open for seconds more.
  return CheckKubeletListens(kubelet_dir_);
}

void Registrar::Wake() const { eventfd_write(wake_.get(), 1); }

std::string Registrar::SocketPath() const {
  return DevicePluginFolder(kubelet_dir_) + "/" + socket_name_;
}

std::vector<std::string> Registrar::SocketPaths() const {
  if (supervisor_ == nullptr) return {SocketPath()};
  return {SocketPath(), InnerSocketOf(SocketPath())};
}

void Registrar::Run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { Wake(); });
  const Descriptor folder_events(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  std::array<pollfd, 2> sources = {{{wake_.get(), POLLIN, 0}, {folder_events.get(), POLLIN, 0}}};
  Deadline hurry_until = After(kRetryQuicklyFor);
  log::Problem problem;
  if (supervisor_ != nullptr) InheritSocket();
  while (!stop.stop_requested()) {
    // Each time, as the folder may be new. Repeating it is harmless.
    const bool has_inotify_watch =
        inotify_add_watch(folder_events.get(), DevicePluginFolder(kubelet_dir_).c_str(),
                          IN_CREATE | IN_DELETE) >= 0;
    const Status status = Attend();
    const bool hurries = !status.ok() && Clock::now() < hurry_until;
    if (!hurries && inventory_.problem().message.empty()) problem.Report(Message(status));
    {
      const MutexLock lock(mutex_);
      readiness_ = status;
    }
    const Duration slow =
        status.ok() && !had_sibling_ && Clock::now() > hurry_until ? kIdleCheck : kWaryCheck;
    const Duration rest = hurries ? kQuickRetry : has_inotify_watch ? slow : 4 * kQuickRetry;
    if (poll(sources.data(), sources.size(), static_cast<int>(rest.count())) > 0)
      hurry_until = After(kRetryQuicklyFor);
    DiscardEvents(wake_);
    DiscardEvents(folder_events);
  }
}

// kubelet is still connected to the socket of the plugin that crashed, so we serve that one.
void Registrar::InheritSocket() {
  for (const std::string& socket : supervisor_->inherited_sockets()) {
    if (!IsSocketOf(resource_, BaseName(socket))) continue;
    if (is_inherited_) supervisor_->Close(SocketPath());
    socket_name_ = BaseName(socket);
    own_sockets_.insert(socket_name_);
    is_inherited_ = true;
  }
}

// The old endpoint closes in the background, as a call in progress may hold it up.
Status Registrar::ListenAgain() {
  if (endpoint_) {
    endpoint_->EndStreams();
    closing_.Destroy(std::move(endpoint_));
  }
  const std::string folder = DevicePluginFolder(kubelet_dir_);
  if (access(folder.c_str(), W_OK) != 0)
    return WithContext(SystemError("write to", folder), "is --kubelet-dir right?");
  // The supervisor brings kubelet's open stream to an inherited socket, with no registration.
  watch_due_ = is_inherited_ ? After(seconds(1)) : Deadline();
  if (!std::exchange(is_inherited_, false)) socket_name_ = NewSocketName(resource_);
  own_sockets_.insert(socket_name_);
  return Listen();
}

Status Registrar::Listen() {
  ASSIGN_OR_RETURN(endpoint_, Endpoint::Listen(SocketPaths().back(), resource_, inventory_,
                                               allocator_, [this] { Wake(); }));
  if (supervisor_ != nullptr) {
    ASSIGN_OR_RETURN(endpoint_, supervisor_->Relay(SocketPath(), std::move(endpoint_)));
  }
  return OkStatus();
}

// kubelet keeps one plugin for a resource, and drops it when any instance's stream ends. Our own
// stream may stay open through that, if the other instance registered after us.
bool Registrar::SiblingHasGone() {
  std::erase_if(own_sockets_, [&](const std::string& name) {
    return !Exists(DevicePluginFolder(kubelet_dir_) + "/" + name);
  });
  const bool has_sibling = SweepSiblings(kubelet_dir_, resource_, own_sockets_);
  return std::exchange(had_sibling_, has_sibling) && !has_sibling;
}

Status Registrar::Attend() {
  if (const NodeProblem problem = inventory_.problem();
      !problem.message.empty() && problem.reason != NodeProblem::Reason::kStateFolder) {
    // Step aside. When a rival goes, kubelet drops whichever plugin it had for the resource.
    // Not for the state folder: without a plugin, kubelet fails the pods that could wait for it.
    endpoint_.reset();
    if (std::exchange(is_inherited_, false)) supervisor_->Close(SocketPath());
    return Unavailable("{}", problem.message);
  }
  const bool lost_sibling = SiblingHasGone();
  const bool must_listen =
      lost_sibling || !endpoint_ || !std::ranges::all_of(SocketPaths(), Exists);
  if (must_listen || !endpoint_->IsWatched()) {
    // What follows can take seconds, and a kubelet that has restarted listens all that time.
    const MutexLock lock(mutex_);
    readiness_.Update(Unavailable("the plugin is registering with kubelet again"));
  }
  if (must_listen) RETURN_IF_ERROR(ListenAgain());
  // A plugin that inherited the socket could miss the sibling's end, and so never register again.
  if (had_sibling_ && supervisor_ != nullptr) supervisor_->DoNotPassOn(SocketPath());
  if (endpoint_->IsWatched()) watch_due_ = {};
  if (Clock::now() >= (endpoint_->IsWatched() ? register_again_at_ : watch_due_))
    RETURN_IF_ERROR(Register());
  if (endpoint_->IsWatched()) return CheckFirstPodList();
  return Unavailable("the plugin has registered, but kubelet has not asked for its devices yet");
}

Status Registrar::CheckFirstPodList() {
  if (!place_ || kubelet_has_pods_) return OkStatus();
  ASSIGN_OR_RETURN(const std::vector<KubeletPod> known,
                   ListKubeletPods(kubelet_dir_, After(seconds(1))));
  kubelet_has_pods_ = HasFirstPodList(known, *place_);
  return kubelet_has_pods_ ? OkStatus()
                           : Unavailable("kubelet has not got its pods from the API server yet");
}

// kubelet works on a registration for up to ten seconds, even one that we have given up. If that
// fails, it forgets the one that came since, and would go on offering the devices after our end.
Status Registrar::Register() {
  const Deadline started = Clock::now();
  kubelet_has_pods_ = false;  // it may be a new one
  const Status status =
      RegisterWithKubelet(kubelet_dir_, resource_, SocketPaths(), After(seconds(2)));
  if (status.code() == StatusCode::kDeadlineExceeded) register_again_at_ = After(seconds(10));
  RETURN_IF_ERROR(status);
  log::Info("registered with kubelet as {}, for {}", socket_name_, resource_);
  if (started >= register_again_at_) register_again_at_ = Deadline::max();
  watch_due_ = After(seconds(1));
  return OkStatus();
}

}  // namespace amvgpu
