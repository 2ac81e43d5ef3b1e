// Serves the page and its two routes, /api/view and /api/act, on loopback.
#pragma once

#include <memory>

#include "console/dashboard/context.h"
#include "http/server.h"

namespace amvgpu::console {

struct DashboardOptions {
  std::vector<std::pair<std::string, Connector>> contexts;  // by name
  std::string current;                                      // the first to show
  std::string port;
};

class Dashboard {
 public:
  static StatusOr<std::unique_ptr<Dashboard>> Start(const DashboardOptions& options);

  // The token is in the fragment, which browsers send to no server.
  std::string url() const;

 private:
  using Handler = StatusOr<json::value> (*)(Context&, const json::value&);

  std::optional<http::Response> Guard(const http::Head& head) const;
  http::Response Serve(const std::string& body, Handler handler);

  std::string token_;
  std::map<std::string, Context> contexts_;  // by name
  std::unique_ptr<http::Server> server_;
};

}  // namespace amvgpu::console
