// HTTPS to the API server, through libcurl.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/status.h"
#include "kube/connection.h"

namespace amvgpu::kube {

struct HttpRequest {
  const char* method;
  std::string path;
  Deadline deadline;
  std::string body;
  const char* content_type = "application/json";
  std::stop_token stop;
};

struct HttpAnswer {
  long status = 0;
  std::chrono::seconds retry_after{0};  // 0 if the header is absent
};

// Whether Transport::Send failed before the server had any work to do, as while it restarts.
bool CouldNotConnect(const Status& status);

// Thread-safe. Keeps a few idle connections.
class Transport {
 public:
  // Takes the body piece by piece, and returns false to end the transfer.
  using Sink = std::function<bool(long http_status, std::string_view piece)>;

  explicit Transport(Connection connection);
  ~Transport();

  // A transfer that the sink or `stop` ended counts as complete.
  StatusOr<HttpAnswer> Send(const HttpRequest& request, const Sink& sink);

 private:
  struct Session;

  std::unique_ptr<Session> TakeSession();

  const Connection connection_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace amvgpu::kube
