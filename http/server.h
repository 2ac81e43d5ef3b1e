// The one HTTP(S) server, on libevent.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu::http {

inline constexpr size_t kLongestBody = 8 << 20;  // a longer one gets 413

struct Response {
  int status = 200;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
  // If set, it gives the rest of the body piece by piece, and then "". It is asked only as fast as
  // the client reads, and on the thread that serves all routes, so it must be quick.
  std::function<std::string()> next_piece;
};

struct Head {
  std::string path;
  std::string host;
  std::string authorization;
  std::string requested_with;  // a header that no form or link of another site can set
  std::string fetch_site;      // whose page the browser says has sent it
};

struct Request {
  Head head;
  std::string body;
};

struct Route {
  enum class Method { kGet, kPost };

  Method method;
  std::string path;
  std::function<Response(const Request&)> handle;
  bool blocks = false;  // runs on a pool, so that it cannot hold up the other routes
};

struct ServerOptions {
  std::string address;  // "host:port"; with no host, all addresses
  bool tls = false;     // no client can connect before UseCertificate
  std::function<std::optional<Response>(const Head&)>
      guard;                                                 // its answer stands in for the route's
  std::vector<std::pair<const char*, const char*>> headers;  // of every response
};

// Serves from Start until it is destroyed. A handler that throws gives status 500.
class Server {
 public:
  static StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                 std::vector<Route> routes);
  virtual ~Server() = default;

  virtual int port() const = 0;

  // For connections from now on. Thread-safe.
  virtual Status UseCertificate(const std::string& chain_pem, const std::string& key_pem) = 0;
};

// /healthz, which always passes, and /readyz, which fails with `readiness`'s message.
std::vector<Route> ProbeRoutes(std::function<Status()> readiness);

}  // namespace amvgpu::http
