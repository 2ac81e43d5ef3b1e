#include "supervisor/relay.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"
#include "proto/channel.h"
#include "proto/device_plugin.grpc.pb.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

using Stub = v1beta1::DevicePlugin::Stub;
using grpc::ClientContext;
using grpc::ServerContext;

// kubelet admits no pod of any kind while it waits, and allows PreStartContainer 30 s.
constexpr auto kAwaitPluginFor = std::chrono::seconds(20);
constexpr Duration kTryPluginEvery{20};

class GrpcRelay final : public Relay, public v1beta1::DevicePlugin::Service {
 public:
  explicit GrpcRelay(const std::string& socket) : inner_socket_(InnerSocketOf(socket)) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
        .RegisterService(this);
    server_ = builder.BuildAndStart();
  }

  ~GrpcRelay() override {
    is_closed_ = true;
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  bool listens() const { return server_ != nullptr; }

  void Close() override {
    is_closed_ = true;
    for (const Deadline deadline = After(Duration(100)); streams_ > 0 && Clock::now() < deadline;)
      std::this_thread::sleep_for(Duration(1));
  }

  grpc::Status GetDevicePluginOptions(ServerContext* kubelet, const v1beta1::Empty* request,
                                      v1beta1::Options* response) override {
    return ForwardCall(*kubelet, &Stub::GetDevicePluginOptions, *request, response);
  }

  grpc::Status GetPreferredAllocation(ServerContext* kubelet,
                                      const v1beta1::PreferenceRequest* request,
                                      v1beta1::PreferenceResponse* response) override {
    return ForwardCall(*kubelet, &Stub::GetPreferredAllocation, *request, response);
  }

  grpc::Status Allocate(ServerContext* kubelet, const v1beta1::AllocateRequest* request,
                        v1beta1::AllocateResponse* response) override {
    return ForwardCall(*kubelet, &Stub::Allocate, *request, response);
  }

  grpc::Status PreStartContainer(ServerContext* kubelet, const v1beta1::DeviceIds* request,
                                 v1beta1::Empty* response) override {
    return ForwardCall(*kubelet, &Stub::PreStartContainer, *request, response);
  }

  grpc::Status ListAndWatch(ServerContext* kubelet, const v1beta1::Empty* request,
                            grpc::ServerWriter<v1beta1::DeviceList>* stream) override {
    ++streams_;
    grpc::Status status;
    for (bool was_cut = true; std::exchange(was_cut, false);) {
      status = Forward(*kubelet, [&](Stub& plugin, ClientContext& context) {
        const auto lists = plugin.ListAndWatch(&context, *request);
        bool has_listed = false;
        for (v1beta1::DeviceList list; lists->Read(&list); has_listed = true) {
          if (!stream->Write(list)) context.TryCancel();
        }
        const grpc::Status end = lists->Finish();
        // The next plugin then gets the whole of kAwaitPluginFor.
        was_cut = has_listed && !end.ok();
        return was_cut ? grpc::Status::OK : end;
      });
    }
    --streams_;
    return status;
  }

 private:
  // A channel that has failed is replaced, because it would sit out its back-off.
  std::shared_ptr<Stub> ConnectedStub() const {
    const MutexLock lock(mutex_);
    if (!channel_ || channel_->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_READY) {
      channel_ = ConnectTo(inner_socket_);
      stub_ = v1beta1::DevicePlugin::NewStub(channel_);
    }
    return stub_;
  }

  // Each of the plugin's calls is safe to repeat.
  grpc::Status Forward(const ServerContext& kubelet,
                       const std::function<grpc::Status(Stub&, ClientContext&)>& call) const {
    std::optional<Deadline> last_try;
    for (;; std::this_thread::sleep_for(kTryPluginEvery)) {
      const std::unique_ptr<ClientContext> context = ClientContext::FromServerContext(kubelet);
      grpc::Status status = call(*ConnectedStub(), *context);
      if (!last_try) last_try = After(kAwaitPluginFor);
      if (status.ok() || context->GetServerTrailingMetadata().contains(kAnsweredTrailer) ||
          kubelet.IsCancelled() || is_closed_ || Clock::now() > *last_try)
        return status;
    }
  }

  template <typename Request, typename Response>
  grpc::Status ForwardCall(const ServerContext& kubelet,
                           grpc::Status (Stub::*method)(ClientContext*, const Request&, Response*),
                           const Request& request, Response* response) const {
    return Forward(kubelet, [&](Stub& plugin, ClientContext& context) {
      return (plugin.*method)(&context, request, response);
    });
  }

  const std::string inner_socket_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<int> streams_ = 0;
  mutable Mutex mutex_;
  mutable std::shared_ptr<grpc::Channel> channel_ ABSL_GUARDED_BY(mutex_);
  mutable std::shared_ptr<Stub> stub_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<Relay> Relay::Listen(const std::string& socket) {
  auto relay = std::make_unique<GrpcRelay>(socket);
  if (!relay->listens()) return nullptr;
  return relay;
}

}  // namespace amvgpu
