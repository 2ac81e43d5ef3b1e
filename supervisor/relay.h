#pragma once

#include <memory>
#include <string>

namespace amvgpu {

// Serves kubelet on one socket, by passing each call on to the plugin's inner socket. If the plugin
// dies, the call is made again to the next one, and kubelet's stream of devices stays open.
class Relay {
 public:
  // Null if it cannot listen.
  static std::unique_ptr<Relay> Listen(const std::string& socket);
  // Lets running calls finish, which can take two seconds.
  virtual ~Relay() = default;

  // Waits for no plugin any more, and gives the streams a moment to end.
  virtual void Close() = 0;
};

}  // namespace amvgpu
