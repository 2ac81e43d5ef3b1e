#pragma once

#include <boost/json/monotonic_resource.hpp>

#include "base/json.h"
#include "http/server.h"

namespace amvgpu::http {

// A POST route that takes and gives JSON. The answer may share the request's storage.
inline Route JsonRoute(std::string path, std::function<json::value(const json::value&)> handler,
                       bool blocks = false) {
  auto handle = [answer = std::move(handler)](const Request& sent) {
    json::monotonic_resource memory(4 * sent.body.size());
    const StatusOr<json::value> request = ParseJson(sent.body, &memory);
    if (!request.ok()) return Response{400, Message(request.status()) + "\n"};
    return Response{200, ToText(answer(*request)), "application/json"};
  };
  return {Route::Method::kPost, std::move(path), std::move(handle), blocks};
}

}  // namespace amvgpu::http
