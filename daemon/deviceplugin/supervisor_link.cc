#include "daemon/deviceplugin/supervisor_link.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "supervisor/protocol.h"

namespace amvgpu {
namespace {

std::string VariableOrEmpty(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class RelayedEndpoint final : public Endpoint {
 public:
  RelayedEndpoint(SupervisorLink& link, std::string socket, std::unique_ptr<Endpoint> inner)
      : link_(link), socket_(std::move(socket)), inner_(std::move(inner)) {}
  ~RelayedEndpoint() override { EndStreams(); }

  bool IsWatched() const override { return inner_->IsWatched(); }

  void EndStreams() override {
    inner_->EndStreams();
    link_.Close(socket_);
  }

 private:
  SupervisorLink& link_;
  const std::string socket_;
  const std::unique_ptr<Endpoint> inner_;
};

}  // namespace

bool SupervisorLink::IsOffered() { return std::getenv(kRelayedSocketsVariable) != nullptr; }

SupervisorLink::SupervisorLink()
    : last_crash_(VariableOrEmpty(kLastCrashVariable)),
      inherited_sockets_(SplitList(VariableOrEmpty(kRelayedSocketsVariable), '\n')),
      orders_(kOrdersDescriptor) {
  fcntl(kOrdersDescriptor, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // without the supervisor, kubelet cannot reach us
}

StatusOr<std::unique_ptr<Endpoint>> SupervisorLink::Relay(const std::string& socket,
                                                          std::unique_ptr<Endpoint> inner) {
  if (!Order(kOrderToRelay, socket))
    return Unavailable("the plugin's supervisor cannot listen on {}", socket);
  return std::make_unique<RelayedEndpoint>(*this, socket, std::move(inner));
}

void SupervisorLink::Close(const std::string& socket) { Order(kOrderToClose, socket); }

void SupervisorLink::DoNotPassOn(const std::string& socket) { Order(kOrderNotToPassOn, socket); }

bool SupervisorLink::Order(char order, const std::string& socket) {
  const std::string packet = order + socket;
  char answer = kOrderFailed;
  const MutexLock lock(mutex_);
  return TEMP_FAILURE_RETRY(send(orders_.get(), packet.data(), packet.size(), MSG_NOSIGNAL)) > 0 &&
         TEMP_FAILURE_RETRY(recv(orders_.get(), &answer, 1, 0)) == 1 && answer == kOrderDone;
}

}  // namespace amvgpu
