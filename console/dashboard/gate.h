#pragma once

#include "console/dashboard/context.h"
#include "http/server.h"

namespace amvgpu::console {

// Decides who may use the server, and with whose rights. Thread-safe.
class Gate {
 public:
  virtual ~Gate() = default;

  // Its answer stands in for the route's. It must not block.
  virtual std::optional<http::Response> Guard(const http::Head& head) const = 0;
  // What the page starts from: the names of the `contexts`, the `current` one, and who is looking.
  virtual StatusOr<json::object> Describe(const http::Head& head) = 0;
  virtual StatusOr<std::shared_ptr<Context>> Open(const http::Head& head,
                                                  const std::string& context) = 0;
};

inline http::Response Refusal(int status, const std::string& why) {
  return {status, ToText(json::object{{"error", why}}), "application/json"};
}

}  // namespace amvgpu::console
