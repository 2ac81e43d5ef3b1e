#include "http/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

#include "base/files.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/text.h"

namespace amvgpu::http {
namespace {

constexpr size_t kMaxPoolThreads = 16;
constexpr int kIdleSeconds = 120;  // longer than Go's clients keep an idle connection

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

struct Job {
  evhttp_request* request;
  const Route* route;
  Request content;
  Response response;
};

std::string HeaderOf(evhttp_request* request, const char* name) {
  const char* const value = evhttp_find_header(evhttp_request_get_input_headers(request), name);
  return value == nullptr ? "" : value;
}

Head HeadOf(evhttp_request* request) {
  const char* const path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  return {path == nullptr ? "" : path, HeaderOf(request, "Host"),
          HeaderOf(request, "Authorization"), HeaderOf(request, "X-Requested-With"),
          HeaderOf(request, "Sec-Fetch-Site")};
}

// An exception that reached libevent's C code would end the process.
template <typename Handler>
auto Answer(const Handler& handler) -> decltype(handler()) {
  try {
    return handler();
  } catch (const std::exception& error) {
    log::Write(log::Level::kError, fmt::format("a request has failed: {}", error.what()));
    return Response{500, "internal error; the server's log has the details\n"};
  }
}

// A response that is sent in pieces. It deletes itself after the last, or when the connection ends.
class Stream {
 public:
  static void Start(evhttp_request* request, Response response) {
    auto* const stream = new Stream(request, std::move(response.next_piece));
    evhttp_connection_set_closecb(evhttp_request_get_connection(request), Abandon, stream);
    evhttp_send_reply_start(request, response.status, nullptr);
    response.body.empty() ? SendNext(nullptr, stream) : stream->Send(response.body);
  }

 private:
  Stream(evhttp_request* request, std::function<std::string()> next_piece)
      : request_(request), next_piece_(std::move(next_piece)) {}

  void Send(const std::string& piece) {
    const Owned<evbuffer> buffer(evbuffer_new(), evbuffer_free);
    evbuffer_add(buffer.get(), piece.data(), piece.size());
    evhttp_send_reply_chunk_with_cb(request_, buffer.get(), SendNext, this);
  }

  static void SendNext(evhttp_connection* /*connection*/, void* self) {
    auto* const stream = static_cast<Stream*>(self);
    evhttp_request* const request = stream->request_;
    const Response piece = Answer([&] { return Response{200, stream->next_piece_()}; });
    // Without the closing chunk, the client knows that the body is incomplete.
    if (piece.status != 200) return evhttp_connection_free(evhttp_request_get_connection(request));
    if (!piece.body.empty()) return stream->Send(piece.body);
    evhttp_connection_set_closecb(evhttp_request_get_connection(request), nullptr, nullptr);
    delete stream;
    evhttp_send_reply_end(request);
  }

  // libevent leaves an unfinished request to us if the client has gone, and else frees it itself.
  static void Abandon(evhttp_connection* /*connection*/, void* self) {
    const std::unique_ptr<Stream> stream(static_cast<Stream*>(self));
    if (evhttp_request_get_connection(stream->request_) == nullptr)
      evhttp_request_free(stream->request_);
  }

  evhttp_request* request_;
  std::function<std::string()> next_piece_;
};

void Reply(evhttp_request* request, Response response) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    response.content_type);
  if (response.next_piece && evhttp_request_get_connection(request) != nullptr)
    return Stream::Start(request, std::move(response));
  evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(),
               response.body.size());
  evhttp_send_reply(request, response.status, nullptr, nullptr);
}

StatusOr<Owned<SSL_CTX>> MakeTlsContext(const std::string& chain_pem, const std::string& key_pem) {
  const auto open = [](const std::string& pem) {
    return Owned<BIO>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
  };
  const Owned<BIO> chain = open(chain_pem);
  const auto next = [&] {
    return Owned<X509>(PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr), X509_free);
  };
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(open(key_pem).get(), nullptr, nullptr, nullptr),
                            EVP_PKEY_free);
  const Owned<X509> leaf = next();
  Owned<SSL_CTX> tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  if (!leaf || !key || SSL_CTX_use_cert_and_key(tls.get(), leaf.get(), key.get(), nullptr, 1) != 1)
    return Invalid("not a PEM certificate with its key");
  while (const Owned<X509> issuer = next()) SSL_CTX_add1_chain_cert(tls.get(), issuer.get());
  return tls;
}

class EventServer final : public Server {
 public:
  EventServer(ServerOptions options, std::vector<Route> routes)
      : options_(std::move(options)), routes_(std::move(routes)) {}

  ~EventServer() override {
    std::vector<std::jthread> pool;
    {
      const MutexLock lock(mutex_);
      is_stopping_ = true;
      pool.swap(pool_);
    }
    pool.clear();
    event_base_loopexit(base_.get(), nullptr);
  }

  int port() const override { return port_; }

  Status UseCertificate(const std::string& chain_pem, const std::string& key_pem) override {
    ASSIGN_OR_RETURN(Owned<SSL_CTX> tls, MakeTlsContext(chain_pem, key_pem));
    const MutexLock lock(mutex_);
    tls_ = std::move(tls);
    return OkStatus();
  }

  void UseTls() {
    const auto wrap = [](event_base* base, void* self) {
      auto& server = *static_cast<EventServer*>(self);
      const MutexLock lock(server.mutex_);
      return bufferevent_openssl_socket_new(base, -1, SSL_new(server.tls_.get()),
                                            BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    };
    const MutexLock lock(mutex_);
    tls_.reset(SSL_CTX_new(TLS_server_method()));
    evhttp_set_bevcb(http_.get(), wrap, this);
  }

  Status Listen(const std::string& address) {
    const size_t colon = address.rfind(':');
    const auto wanted = colon == std::string::npos
                            ? std::nullopt
                            : ParseNumber<std::uint16_t>(address.substr(colon + 1));
    if (!wanted)
      return Invalid("{} is not an address like :9394 or 127.0.0.1:9394", Quote(address));
    std::string host = address.substr(0, colon);
    std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
    const auto bind = [&](const char* to) {
      return evhttp_bind_socket_with_handle(http_.get(), to, *wanted);
    };
    // "::" takes IPv4 too, where the kernel has IPv6 at all.
    evhttp_bound_socket* socket = bind(host.empty() ? "::" : host.c_str());
    if (socket == nullptr && host.empty()) socket = bind("0.0.0.0");
    if (socket == nullptr) return SystemError("listen on", address);

    const int fd = evhttp_bound_socket_get_fd(socket);
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    sockaddr_in6 bound{};  // the port lies at the same place for IPv4
    socklen_t size = sizeof bound;
    getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size);
    port_ = ntohs(bound.sin6_port);
    return OkStatus();
  }

  void Run() {
    evhttp_set_max_body_size(http_.get(), kLongestBody);
    evhttp_set_max_headers_size(http_.get(), 64 << 10);
    evhttp_set_timeout(http_.get(), kIdleSeconds);
    evhttp_set_gencb(
        http_.get(),
        [](evhttp_request* request, void* self) {
          static_cast<EventServer*>(self)->Dispatch(request);
        },
        this);
    loop_ = std::jthread([this] { event_base_dispatch(base_.get()); });
  }

 private:
  void Dispatch(evhttp_request* request) {
    Request content{HeadOf(request)};
    for (const auto& [name, value] : options_.headers)
      evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
    if (options_.guard) {
      const std::optional<Response> refusal = Answer([&] { return options_.guard(content.head); });
      if (refusal) return Reply(request, *refusal);
    }
    const auto route = std::find_if(routes_.begin(), routes_.end(), [&](const Route& known) {
      return known.path == content.head.path;
    });
    if (route == routes_.end()) return Reply(request, {404, "no such path\n"});
    const evhttp_cmd_type method =
        route->method == Route::Method::kGet ? EVHTTP_REQ_GET : EVHTTP_REQ_POST;
    if (evhttp_request_get_command(request) != method)
      return Reply(request, {405, "wrong method\n"});

    evbuffer* const input = evhttp_request_get_input_buffer(request);
    content.body.resize(evbuffer_get_length(input));
    evbuffer_remove(input, content.body.data(), content.body.size());
    if (!route->blocks) return Reply(request, Answer([&] { return route->handle(content); }));
    const MutexLock lock(mutex_);
    waiting_.push_back({request, &*route, std::move(content)});
    if (++busy_ > pool_.size() && pool_.size() < kMaxPoolThreads && !is_stopping_)
      pool_.emplace_back([this](const std::stop_token& stop) { WorkOnJobs(stop); });
    job_added_.notify_one();
  }

  // Only the loop's thread may touch a request. libevent keeps it, even if the client has gone.
  void WorkOnJobs(const std::stop_token& stop) {
    MutexLock lock(mutex_);
    while (job_added_.wait(lock, stop, [this] {
      mutex_.AssertHeld();
      return !waiting_.empty();
    }) && !stop.stop_requested()) {
      Job job = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      job.response = Answer([&] { return job.route->handle(job.content); });
      lock.lock();
      --busy_;
      finished_.push_back(std::move(job));
      event_active(job_finished_.get(), 0, 0);
    }
  }

  static void SendFinished(evutil_socket_t /*none*/, short /*flags*/, void* self) {
    auto& server = *static_cast<EventServer*>(self);
    MutexLock lock(server.mutex_);
    std::deque<Job> jobs = std::exchange(server.finished_, {});
    lock.unlock();
    for (Job& job : jobs) Reply(job.request, std::move(job.response));
  }

  const ServerOptions options_;
  const std::vector<Route> routes_;
  int port_ = 0;
  Owned<SSL_CTX> tls_ ABSL_GUARDED_BY(mutex_){nullptr, SSL_CTX_free};
  Owned<event_base> base_{event_base_new(), event_base_free};
  Owned<evhttp> http_{evhttp_new(base_.get()), evhttp_free};
  Owned<event> job_finished_{event_new(base_.get(), -1, 0, SendFinished, this), event_free};

  Mutex mutex_;
  std::condition_variable_any job_added_;
  std::deque<Job> waiting_ ABSL_GUARDED_BY(mutex_);
  std::deque<Job> finished_ ABSL_GUARDED_BY(mutex_);
  size_t busy_ ABSL_GUARDED_BY(mutex_) = 0;  // jobs that wait or run
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> pool_ ABSL_GUARDED_BY(mutex_);  // it grows as it is needed
  std::jthread loop_;
};

}  // namespace

StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                std::vector<Route> routes) {
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    evthread_use_pthreads();
    event_set_log_callback([](int, const char*) {});  // its failures reach us as results
  });
  auto server = std::make_unique<EventServer>(options, std::move(routes));
  if (options.tls) server->UseTls();
  RETURN_IF_ERROR(server->Listen(options.address));
  server->Run();
  return std::unique_ptr<Server>(std::move(server));
}

std::vector<Route> ProbeRoutes(std::function<Status()> readiness) {
  const auto ready = [check = std::move(readiness)](const Request&) {
    const Status status = check();
    return status.ok() ? Response{200, "ok\n"} : Response{503, Message(status) + "\n"};
  };
  return {{Route::Method::kGet, "/healthz", [](const Request&) { return Response{200, "ok\n"}; }},
          {Route::Method::kGet, "/readyz", ready}};
}

}  // namespace amvgpu::http
