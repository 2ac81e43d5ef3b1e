#include "daemon/dra/driver.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "daemon/deviceplugin/sockets.h"
#include "daemon/dra/claim_preparer.h"
#include "daemon/dra/endpoint.h"
#include "daemon/dra/slice_publisher.h"
#include "daemon/dra/spec_keeper.h"
#include "daemon/dra/support.h"
#include "daemon/dra/waker.h"

namespace amvgpu {
namespace {

// kubelet unprepares the claims of a pod that was deleted by force only at its next sweep, which
// comes once a minute.
constexpr auto kLingerFor = std::chrono::minutes(2);
constexpr Duration kAskRuntimeEvery{20'000};

Status CheckWritable(const std::string& folder) {
  if (access(folder.c_str(), W_OK) == 0) return OkStatus();
  return Unavailable("{}; for DRA, mount the node's folder there, writable",
                     Message(SystemError("write to", folder)));
}

}  // namespace

// All that runs only while the driver is needed.
class DraDriver::Serving {
 public:
  explicit Serving(DraDriver& driver)
      : driver_(driver),
        preparer_(driver.options_.folders, driver.parts_),
        waker_(driver.parts_),
        keeper_(driver.parts_, preparer_, waker_) {}

  // Keeps a socket for kubelet to find, and returns whether it has registered the driver.
  Status StayRegistered() {
    const DraOptions& options = driver_.options_;
    // kubelet would send the calls for either driver's claims to both.
    const std::string rival = FindRivalDriver(options.folders.kubelet);
    if (!rival.empty() || (endpoint_ && !Exists(endpoint_->socket()))) {
      slices_.reset();
      endpoint_.reset();
    }
    if (!rival.empty()) return Unavailable("another DRA driver serves the node, on {}", rival);
    if (!endpoint_) RETURN_IF_ERROR(Listen());
    RETURN_IF_ERROR(endpoint_->Registration());
    if (!slices_) {
      log::Info("registered with kubelet as {}, for {}", BaseName(endpoint_->socket()),
                names::kDriver);
      slices_.emplace(options, driver_.parts_);
    }
    return OkStatus();
  }

  // For when what made kubelet's calls fail may have gone.
  void RetryPods() { waker_.NoteChance(); }

 private:
  Status Listen() {
    const DraOptions& options = driver_.options_;
    RETURN_IF_ERROR(CheckWritable(RegistryFolder(options.folders.kubelet)));
    const auto on_registration = [this] {
      RetryPods();
      driver_.worker_.Wake();
    };
    ASSIGN_OR_RETURN(endpoint_, DraEndpoint::Listen(
                                    NewDriverSocket(options.folders.kubelet), options.node_name,
                                    driver_.parts_.inventory,
                                    {std::bind_front(&Serving::Prepare, this), on_registration}));
    return OkStatus();
  }

  std::vector<StatusOr<PreparedDevices>> Prepare(const std::vector<ClaimName>& claims,
                                                 const std::stop_token& stop) {
    const Status cdi = driver_.runtime_.Check(
        driver_.parts_.watcher.versions().value_or(NodeVersions()).runtime, Duration(1000));
    std::vector<StatusOr<PreparedDevices>> results;
    if (cdi.code() == StatusCode::kFailedPrecondition) {
      results.assign(claims.size(), cdi);
      return results;
    }
    const Deadline started = Clock::now();
    for (StatusOr<ClaimPreparer::Prepared>& prepared : preparer_.Prepare(claims, stop)) {
      if (prepared.ok()) {
        waker_.NotePrepared(prepared->pod_uid);
        results.emplace_back(std::move(prepared->devices));
      } else {
        results.emplace_back(prepared.status());
      }
    }
    driver_.parts_.meter.NoteAllocation(started, /*has_failed=*/false);
    if (std::ranges::any_of(results, [](const auto& it) { return !it.ok(); }))
      driver_.parts_.meter.NoteRefusedStart();
    return results;
  }

  DraDriver& driver_;
  ClaimPreparer preparer_;
  PodWaker waker_;
  SpecKeeper keeper_;
  std::unique_ptr<DraEndpoint> endpoint_;
  std::optional<SlicePublisher> slices_;
};

DraDriver::DraDriver(DraOptions options, const DraParts& parts)
    : options_(std::move(options)),
      parts_(parts),
      runtime_(options_.runtime_socket),
      cdi_mount_(options_.folders.claim_cdi_specs) {
  // Pods that ended while no instance ran still have their claims prepared.
  if (HasClaimGrants()) needed_until_ = After(kLingerFor);
  for (const ChangeSignal* signal :
       {&parts.watcher.node_changed(), &parts.watcher.pods_changed(), &parts.inventory.changed()}) {
    subscriptions_.push_back(signal->Subscribe([this] { worker_.Wake(); }));
  }
  worker_.Start([this](const std::stop_token& /*stop*/) { return Attend(); },
                /*shortest_rest=*/Duration(100));
}

DraDriver::~DraDriver() { worker_.Stop(); }

std::optional<Status> DraDriver::support() const {
  const MutexLock lock(mutex_);
  return support_;
}

Status DraDriver::Readiness() const {
  const MutexLock lock(mutex_);
  const bool cannot_serve = support_ && !support_->ok();
  return options_.delivery != Delivery::kDra || cannot_serve ? OkStatus() : registration_;
}

bool DraDriver::HasClaimGrants() const {
  const StatusOr<GrantStore::Access> access = parts_.store.Lock(After(std::chrono::seconds(1)));
  return access.ok() && std::ranges::any_of(access->grants(), [](const auto& entry) {
           return !entry.second.claim_id.empty();
         });
}

bool DraDriver::HasClaimPods() const {
  return std::ranges::any_of(*parts_.watcher.pods_or_none(),
                             [](const Pod& pod) { return IsByClaim(pod) && !pod.finished(); });
}

Status DraDriver::CheckSupport(const NodeVersions& versions, bool has_grants) {
  RETURN_IF_ERROR(CheckKubeletHasDra(versions.kubelet));
  // Grants show that it was known to have CDI, before a change of delivery took its socket away.
  const Status cdi = runtime_.Check(versions.runtime, kAskRuntimeEvery);
  if (cdi.code() != StatusCode::kUnknown || !has_grants) RETURN_IF_ERROR(cdi);
  RETURN_IF_ERROR(CheckWritable(RegistryFolder(options_.folders.kubelet)));
  if (options_.delivery == Delivery::kDra)
    MakeFolders(options_.folders.claim_cdi_specs).IgnoreError();  // the next line reports it
  return CheckWritable(options_.folders.claim_cdi_specs);
}

Duration DraDriver::Attend() {
  SweepDriverSockets(options_.folders.kubelet);
  // Only a driver that serves, or did so before its start, can have grants.
  const bool has_grants = (serving_ || Clock::now() < needed_until_) && HasClaimGrants();
  if (has_grants || HasClaimPods()) needed_until_ = After(kLingerFor);
  const std::optional<NodeVersions> versions = parts_.watcher.versions();
  const std::optional<Status> support =
      versions ? std::optional(CheckSupport(*versions, has_grants)) : std::nullopt;

  const bool is_wanted =
      options_.delivery == Delivery::kDra && !parts_.inventory.inventory()->empty();
  const bool is_needed = Clock::now() < needed_until_ ||
                         (is_wanted && versions && CheckKubeletHasDra(versions->kubelet).ok());
  if (is_needed && !serving_) serving_ = std::make_unique<Serving>(*this);
  if (!is_needed && serving_) {
    serving_.reset();
    log::Info("stopped the DRA driver, which no pod needs");
  }
  if (serving_ && cdi_mount_.IsDetached()) {
    // kubelet then starts a new container, whose mounts are made afresh.
    log::Warning("stopping, to be restarted: the node's folder {} was deleted or replaced",
                 options_.folders.claim_cdi_specs);
    kill(getpid(), SIGTERM);
  }
  Publish(support,
          serving_ ? serving_->StayRegistered() : Unavailable("the DRA driver is starting"));
  if (is_wanted && support && !support->ok()) {
    parts_.events.WarnNode("DRAUnavailable", "this node gets no new GPU pods under delivery=dra: " +
                                                 Message(*support));
  }
  return serving_ ? Duration(1000) : kAskRuntimeEvery;
}

void DraDriver::Publish(const std::optional<Status>& support, const Status& registration) {
  const bool has_failed = serving_ && registration.code() != StatusCode::kUnknown;
  problem_.Report(has_failed ? Message(registration) : "");
  MutexLock lock(mutex_);
  registration_ = registration;
  if (std::exchange(support_, support) == support) return;
  lock.unlock();
  if (serving_ && support && support->ok()) serving_->RetryPods();
  changed_.Notify();
}

}  // namespace amvgpu
