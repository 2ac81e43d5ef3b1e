#include "daemon/dra/endpoint.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <unistd.h>

#include <condition_variable>
#include <ctime>

#include "api/names.h"
#include "base/mutex.h"
#include "model/attributes.h"
#include "proto/dra.grpc.pb.h"
#include "proto/dra_health.grpc.pb.h"
#include "proto/plugin_registration.grpc.pb.h"

namespace amvgpu {
namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1;

class RegistrationService final : public pluginregistration::Registration::Service {
 public:
  explicit RegistrationService(std::function<void()> on_outcome)
      : on_outcome_(std::move(on_outcome)) {}

  Status outcome() const {
    const MutexLock lock(mutex_);
    return outcome_;
  }

  grpc::Status GetInfo(grpc::ServerContext* /*context*/,
                       const pluginregistration::Empty* /*request*/,
                       pluginregistration::Info* info) override {
    info->set_type("DRAPlugin");
    info->set_name(names::kDriver);
    info->add_services("v1.DRAPlugin");
    info->add_services("v1alpha1.DRAResourceHealth");
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext* /*context*/,
                                        const pluginregistration::Outcome* outcome,
                                        pluginregistration::Empty* /*response*/) override {
    MutexLock lock(mutex_);
    outcome_ = outcome->registered()
                   ? OkStatus()
                   : Unavailable("kubelet has refused the DRA driver: {}", outcome->error());
    lock.unlock();
    on_outcome_();
    return grpc::Status::OK;
  }

 private:
  const std::function<void()> on_outcome_;
  mutable Mutex mutex_;
  Status outcome_ ABSL_GUARDED_BY(mutex_) = Error(StatusCode::kUnknown,
                                                  "kubelet has not registered the DRA driver yet");
};

class ClaimService final : public dra::DRAPlugin::Service {
 public:
  ClaimService(std::string pool, DraEndpoint::Handlers handlers, std::stop_token stop)
      : pool_(std::move(pool)), handlers_(std::move(handlers)), stop_(std::move(stop)) {}

  grpc::Status NodePrepareResources(grpc::ServerContext* /*context*/, const dra::ClaimList* request,
                                    dra::PrepareResponse* response) override {
    std::vector<ClaimName> claims;
    for (const auto& claim : request->claims())
      claims.push_back({claim.claim_namespace(), claim.name()});
    const std::vector<StatusOr<PreparedDevices>> results = handlers_.prepare(claims, stop_);
    for (int i = 0; i < request->claims_size(); ++i) {
      auto& result = (*response->mutable_results())[request->claims(i).uid()];
      result.Clear();  // kubelet names a claim twice if the pod does
      result.set_error(Message(results.at(i).status()));
      for (const PreparedDevice& device : results.at(i).value_or(PreparedDevices())) {
        auto& entry = *result.add_devices();
        entry.add_requests(device.request);
        entry.set_pool(pool_);
        entry.set_name(device.name);
        entry.add_cdi_ids(device.cdi_id);
      }
    }
    return grpc::Status::OK;
  }

  // The Collector frees a grant once its pod has ended, which kubelet reports only after this call.
  grpc::Status NodeUnprepareResources(grpc::ServerContext* /*context*/,
                                      const dra::ClaimList* request,
                                      dra::UnprepareResponse* response) override {
    for (const auto& claim : request->claims())
      (*response->mutable_results())[claim.uid()].clear_error();
    return grpc::Status::OK;
  }

 private:
  const std::string pool_;
  const DraEndpoint::Handlers handlers_;
  const std::stop_token stop_;
};

class DeviceHealthService final : public v1alpha1::DRAResourceHealth::Service {
 public:
  DeviceHealthService(std::string pool, const InventoryMonitor& inventory, std::stop_token stop)
      : pool_(std::move(pool)), inventory_(inventory), stop_(std::move(stop)) {}

  grpc::Status NodeWatchResources(grpc::ServerContext* context,
                                  const v1alpha1::WatchRequest* /*request*/,
                                  grpc::ServerWriter<v1alpha1::HealthList>* stream) override {
    // kubelet takes a device's health as unknown after 30 s without news.
    constexpr auto kRepeatEvery = std::chrono::seconds(10);
    std::shared_ptr<const Inventory> sent;
    for (Deadline due; !stop_.stop_requested() && !context->IsCancelled(); Pause()) {
      const std::shared_ptr<const Inventory> current = inventory_.inventory();
      if (std::exchange(sent, current) == current && Clock::now() < due) continue;
      if (!stream->Write(ToHealthList(*current))) break;
      due = After(kRepeatEvery);
    }
    return grpc::Status::OK;
  }

 private:
  v1alpha1::HealthList ToHealthList(const Inventory& inventory) const {
    v1alpha1::HealthList list;
    for (const OfferedDevice& device : inventory) {
      auto& entry = *list.add_devices();
      entry.mutable_name()->set_pool(pool_);
      entry.mutable_name()->set_device(DraNameOf(device.info));
      entry.set_health(device.fault.empty() ? v1alpha1::HealthList::HEALTHY
                                            : v1alpha1::HealthList::UNHEALTHY);
      entry.set_unix_time(std::time(nullptr));
      entry.set_fault(device.fault);
    }
    return list;
  }

  void Pause() {
    MutexLock lock(mutex_);
    stopped_.wait_for(lock, stop_, std::chrono::seconds(1), [] { return false; });
  }

  const std::string pool_;
  const InventoryMonitor& inventory_;
  const std::stop_token stop_;
  Mutex mutex_;
  std::condition_variable_any stopped_;
};

class GrpcDraEndpoint final : public DraEndpoint {
 public:
  GrpcDraEndpoint(std::string socket, const std::string& pool, const InventoryMonitor& inventory,
                  Handlers handlers)
      : socket_(std::move(socket)),
        registration_(handlers.on_registration),
        claims_(pool, std::move(handlers), stop_.get_token()),
        health_(pool, inventory, stop_.get_token()) {}

  ~GrpcDraEndpoint() override {
    if (!server_) return;
    unlink(socket_.c_str());  // first, so that kubelet turns to the other instance
    stop_.request_stop();
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  bool Start() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket_, grpc::InsecureServerCredentials())
        .RegisterService(&registration_)
        .RegisterService(&claims_)
        .RegisterService(&health_);
    server_ = builder.BuildAndStart();
    return server_ != nullptr;
  }

  const std::string& socket() const override { return socket_; }
  Status Registration() const override { return registration_.outcome(); }

 private:
  const std::string socket_;
  std::stop_source stop_;
  RegistrationService registration_;
  ClaimService claims_;
  DeviceHealthService health_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

StatusOr<std::unique_ptr<DraEndpoint>> DraEndpoint::Listen(const std::string& socket,
                                                           const std::string& pool,
                                                           const InventoryMonitor& inventory,
                                                           Handlers handlers) {
  auto endpoint = std::make_unique<GrpcDraEndpoint>(socket, pool, inventory, std::move(handlers));
  if (!endpoint->Start()) return Unavailable("cannot listen on {}", socket);
  return std::unique_ptr<DraEndpoint>(std::move(endpoint));
}

}  // namespace amvgpu
