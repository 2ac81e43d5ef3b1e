#include "daemon/deviceplugin/endpoint.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>

#include "base/mutex.h"
#include "proto/device_plugin.grpc.pb.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

using grpc::ServerContext;

// gRPC's blocking API does not announce a cancelled stream, so this is how often one looks.
constexpr Duration kStreamCheck{2000};
constexpr Duration kStreamsEndWithin{100};

grpc::Status ToGrpc(const Status& status, ServerContext& context) {
  if (!status.ok()) context.AddTrailingMetadata(kAnsweredTrailer, "true");
  return {static_cast<grpc::StatusCode>(status.code()), Message(status)};
}

template <typename Strings>
SlotIds ToSlots(const Strings& ids) {
  return {ids.begin(), ids.end()};
}

v1beta1::DeviceList ToMessage(const Inventory& inventory, const std::string& resource) {
  v1beta1::DeviceList list;
  for (const OfferedDevice& device : inventory) {
    if (device.resource != resource) continue;
    for (const std::string& id : device.slot_ids) {
      auto& entry = *list.add_devices();
      entry.set_id(id);
      entry.set_health(device.takes_pods ? "Healthy" : "Unhealthy");
      entry.mutable_topology()->add_nodes()->set_id(device.info.numa_node);
    }
  }
  return list;
}

v1beta1::ContainerSetup ToMessage(const Setup& setup) {
  v1beta1::ContainerSetup message;
  message.mutable_environment()->insert(setup.environment.begin(), setup.environment.end());
  for (const Setup::Mount& mount : setup.mounts) {
    auto& entry = *message.add_mounts();
    entry.set_container_path(mount.container_path);
    entry.set_host_path(mount.host_path);
    entry.set_read_only(mount.read_only);
  }
  for (const std::string& node : setup.device_nodes) {
    auto& entry = *message.add_devices();
    entry.set_container_path(node);
    entry.set_host_path(node);
    entry.set_permissions("rw");
  }
  for (const std::string& name : setup.cdi_names) message.add_cdi_devices()->set_name(name);
  return message;
}

class GrpcEndpoint final : public Endpoint, public v1beta1::DevicePlugin::Service {
 public:
  GrpcEndpoint(std::string resource, const InventoryMonitor& inventory, Allocator& allocator,
               std::function<void()> on_change)
      : resource_(std::move(resource)),
        inventory_(inventory),
        allocator_(allocator),
        on_change_(std::move(on_change)) {}

  ~GrpcEndpoint() override {
    EndStreams();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  bool Start(const std::string& socket) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
        .RegisterService(this);
    server_ = builder.BuildAndStart();
    return server_ != nullptr;
  }

  bool IsWatched() const override { return streams_ > 0; }

  void EndStreams() override {
    MutexLock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, kStreamsEndWithin, [this] { return streams_ == 0; });
  }

  grpc::Status GetDevicePluginOptions(ServerContext* /*context*/, const v1beta1::Empty* /*request*/,
                                      v1beta1::Options* options) override {
    options->set_pre_start_required(true);
    options->set_preferred_allocation_available(true);
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(ServerContext* context, const v1beta1::Empty* /*request*/,
                            grpc::ServerWriter<v1beta1::DeviceList>* stream) override {
    ++streams_;
    on_change_();
    const ChangeSignal::Subscription news = inventory_.changed().Subscribe([this] {
      const MutexLock lock(mutex_);
      changed_.notify_all();
    });
    std::shared_ptr<const Inventory> sent;
    do {
      const std::shared_ptr<const Inventory> current = inventory_.inventory();
      if (std::exchange(sent, current) != current && !stream->Write(ToMessage(*current, resource_)))
        break;
    } while (AwaitNews(sent) && !context->IsCancelled());
    const MutexLock lock(mutex_);
    --streams_;
    changed_.notify_all();
    on_change_();
    return grpc::Status::OK;
  }

  grpc::Status GetPreferredAllocation(ServerContext* /*context*/,
                                      const v1beta1::PreferenceRequest* request,
                                      v1beta1::PreferenceResponse* response) override {
    for (const auto& container : request->containers()) {
      const SlotIds slots =
          allocator_.Prefer(ToSlots(container.available()), ToSlots(container.required()),
                            std::max(0, container.count()));
      response->add_containers()->mutable_ids()->Assign(slots.begin(), slots.end());
    }
    return grpc::Status::OK;
  }

  grpc::Status Allocate(ServerContext* context, const v1beta1::AllocateRequest* request,
                        v1beta1::AllocateResponse* response) override {
    // With several, the checkpoint could not tell us which container is which.
    if (request->containers_size() != 1)
      return ToGrpc(Invalid("kubelet must ask for one container at a time"), *context);
    const StatusOr<Setup> setup = allocator_.Allocate(ToSlots(request->containers(0).ids()));
    if (setup.ok()) *response->add_containers() = ToMessage(*setup);
    return ToGrpc(setup.status(), *context);
  }

  grpc::Status PreStartContainer(ServerContext* context, const v1beta1::DeviceIds* request,
                                 v1beta1::Empty* /*response*/) override {
    return ToGrpc(allocator_.PreStart(ToSlots(request->ids())), *context);
  }

 private:
  // False once the streams must end.
  bool AwaitNews(const std::shared_ptr<const Inventory>& sent) {
    MutexLock lock(mutex_);
    changed_.wait_for(lock, kStreamCheck, [&] {
      mutex_.AssertHeld();
      return closing_ || inventory_.inventory() != sent;
    });
    return !closing_;
  }

  const std::string resource_;
  const InventoryMonitor& inventory_;
  Allocator& allocator_;
  const std::function<void()> on_change_;
  std::atomic<int> streams_ = 0;
  Mutex mutex_;
  std::condition_variable_any changed_;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

StatusOr<std::unique_ptr<Endpoint>> Endpoint::Listen(const std::string& socket,
                                                     const std::string& resource,
                                                     const InventoryMonitor& inventory,
                                                     Allocator& allocator,
                                                     std::function<void()> on_change) {
  auto endpoint =
      std::make_unique<GrpcEndpoint>(resource, inventory, allocator, std::move(on_change));
  if (!endpoint->Start(socket)) return Unavailable("cannot listen on {}", socket);
  return std::unique_ptr<Endpoint>(std::move(endpoint));
}

}  // namespace amvgpu
