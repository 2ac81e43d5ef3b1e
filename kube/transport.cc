#include "kube/transport.h"

#include <absl/strings/cord.h>
#include <curl/curl.h>

#include <array>

#include "base/files.h"

namespace amvgpu::kube {
namespace {

constexpr size_t kMaxIdleSessions = 32;
constexpr const char* kNotConnectedPayload = "amvgpu.io/not-connected";

struct Receiver {
  CURL* easy;
  const Transport::Sink& sink;
  bool ended = false;

  long HttpStatus() const {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
  }

  static size_t Receive(char* data, size_t /*one*/, size_t size, void* self) {
    auto& receiver = *static_cast<Receiver*>(self);
    receiver.ended = !receiver.sink(receiver.HttpStatus(), {data, size});
    return receiver.ended ? 0 : size;
  }
};

void SetPem(CURL* easy, CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) curl_easy_setopt(easy, option, &blob);
}

}  // namespace

bool CouldNotConnect(const Status& status) {
  return status.GetPayload(kNotConnectedPayload).has_value();
}

// The multi handle owns the connection, and lets another thread interrupt a wait at once.
struct Transport::Session {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(),
                                                              curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> error{};

  CURLcode Perform(const std::stop_token& stop) const {
    const std::stop_callback interrupt(stop, [this] { curl_multi_wakeup(multi.get()); });
    curl_multi_add_handle(multi.get(), easy.get());
    int running = 1;
    while (curl_multi_perform(multi.get(), &running) == CURLM_OK && running > 0 &&
           !stop.stop_requested()) {
      curl_multi_poll(multi.get(), nullptr, 0, /*timeout_ms=*/60'000, nullptr);
    }
    const CURLMsg* const done = curl_multi_info_read(multi.get(), &running);
    const CURLcode result = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
    curl_multi_remove_handle(multi.get(), easy.get());
    return result;
  }
};

Transport::Transport(Connection connection) : connection_(std::move(connection)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

Transport::~Transport() = default;

std::unique_ptr<Transport::Session> Transport::TakeSession() {
  if (const MutexLock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Session> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }
  auto session = std::make_unique<Session>();
  CURL* const easy = session->easy.get();
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, session->error.data());
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "amvgpu");
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                   CURL_HTTP_VERSION_1_1);  // one request at a time anyway
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 5L);
  // Load balancers drop connections that stay idle.
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, 15L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, 3L);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, Receiver::Receive);
  if (!connection_.unix_socket.empty())
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, connection_.unix_socket.c_str());
  if (connection_.is_direct || !connection_.unix_socket.empty())
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);  // ".." as a name must not lead elsewhere
  if (!connection_.ca_pem.empty()) curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  SetPem(easy, CURLOPT_CAINFO_BLOB, connection_.ca_pem);
  SetPem(easy, CURLOPT_SSLCERT_BLOB, connection_.certificate_pem);
  SetPem(easy, CURLOPT_SSLKEY_BLOB, connection_.key_pem);
  return session;
}

StatusOr<HttpAnswer> Transport::Send(const HttpRequest& request, const Sink& sink) {
  const long milliseconds = TimeLeft(request.deadline).count();
  if (milliseconds <= 0) return Unavailable("no time is left to ask the API server");
  const std::string token = connection_.current_token ? connection_.current_token()
                            : connection_.token_file.empty()
                                ? connection_.token
                                : ReadValue(connection_.token_file).value_or("");
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, fmt::format("Content-Type: {}", request.content_type).c_str()),
      curl_slist_free_all);
  curl_slist_append(headers.get(), "Accept: application/json");
  if (!token.empty()) curl_slist_append(headers.get(), ("Authorization: Bearer " + token).c_str());

  std::unique_ptr<Session> session = TakeSession();
  CURL* const easy = session->easy.get();
  Receiver receiver{easy, sink};
  curl_easy_setopt(easy, CURLOPT_URL, (connection_.server + request.path).c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, milliseconds);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &receiver);
  curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.c_str());
  if (request.body.empty()) curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method);

  const CURLcode result = session->Perform(request.stop);
  const MutexLock lock(mutex_);
  // Whatever has silenced this connection has probably silenced the idle ones too.
  if (result == CURLE_OPERATION_TIMEDOUT || result == CURLE_ABORTED_BY_CALLBACK) idle_.clear();
  if (result != CURLE_OK && !receiver.ended && !request.stop.stop_requested()) {
    Status failure =
        Unavailable("cannot reach the API server: {}",
                    session->error[0] != '\0' ? session->error.data() : curl_easy_strerror(result));
    if (result == CURLE_COULDNT_CONNECT) failure.SetPayload(kNotConnectedPayload, {});
    return failure;
  }
  curl_off_t retry_after = 0;
  curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after);
  const HttpAnswer answer{receiver.HttpStatus(), std::chrono::seconds(retry_after)};
  if (result == CURLE_OK && idle_.size() < kMaxIdleSessions) idle_.push_back(std::move(session));
  return answer;
}

}  // namespace amvgpu::kube
