#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/mutex.h"
#include "daemon/deviceplugin/endpoint.h"

namespace amvgpu {

// The plugin's side of supervisor/protocol.h. Thread-safe.
class SupervisorLink {
 public:
  // Whether a supervisor has started this process.
  static bool IsOffered();
  // Only if it is offered, and only once.
  SupervisorLink();

  // Such as "signal 11". Empty for the supervisor's first plugin.
  const std::string& last_crash() const { return last_crash_; }
  // The paths on which the supervisor still listens for earlier plugins, oldest first.
  const std::vector<std::string>& inherited_sockets() const { return inherited_sockets_; }

  // Has the supervisor listen on `socket` for as long as the result lives, and pass kubelet's calls
  // to `inner`, which listens on InnerSocketOf(socket).
  StatusOr<std::unique_ptr<Endpoint>> Relay(const std::string& socket,
                                            std::unique_ptr<Endpoint> inner);
  void Close(const std::string& socket);
  // After a crash, the next plugin will then register a new socket.
  void DoNotPassOn(const std::string& socket);

 private:
  bool Order(char order, const std::string& socket);

  const std::string last_crash_;
  const std::vector<std::string> inherited_sockets_;
  Mutex mutex_;
  Descriptor orders_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu
