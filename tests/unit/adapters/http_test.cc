// The HTTP server and the API client, against each other on loopback.
#include <csignal>
#include <future>

#include "http/server.h"
#include "kube/paths.h"
#include "kube/reflector.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

using Method = http::Route::Method;

class Loopback : public testing::Test {
 protected:
  kube::Client& Serve(std::vector<http::Route> routes) {
    server_ = http::Server::Start({"127.0.0.1:0"}, std::move(routes)).value();
    return client_.emplace(
        kube::Connection{.server = fmt::format("http://127.0.0.1:{}", server_->port())});
  }

 private:
  std::unique_ptr<http::Server> server_;
  std::optional<kube::Client> client_;
};

http::Response Empty(const http::Request& /*request*/) { return {200, "{}"}; }

TEST_F(Loopback, RefusalsKeepTheirKindAndMessage) {
  kube::Client& client = Serve(
      {{Method::kGet, "/conflict",
        [](const http::Request&) { return http::Response{409, R"({"message": "too late"})"}; }},
       {Method::kPost, "/post", Empty}});
  EXPECT_EQ(client.Get("/conflict", kube::Soon()).status(),
            Status(StatusCode::kAborted, "the API server answered 409: too late"));
  EXPECT_EQ(client.Get("/other", kube::Soon()).status().code(), StatusCode::kNotFound);
  EXPECT_THAT(Outcome(client.Get("/post", kube::Soon())), HasSubstr("405"));
  EXPECT_THAT(Outcome(client.Create("/post", json::string(http::kLongestBody, 'x'), kube::Soon())),
              HasSubstr("413"));
}

TEST_F(Loopback, ACallEndsAtItsDeadlineAndABlockedRouteHoldsUpNoOther) {
  std::promise<void> release;
  const auto hang = [released = release.get_future().share()](const http::Request& request) {
    released.wait();
    return Empty(request);
  };
  kube::Client& client =
      Serve({{Method::kGet, "/hang", hang, /*blocks=*/true}, {Method::kGet, "/quick", Empty}});
  EXPECT_THAT(Outcome(client.Get("/hang", After(Duration(100)))),
              HasSubstr("cannot reach the API server"));
  EXPECT_EQ(Outcome(client.Get("/quick", kube::Soon())), "ok");
  release.set_value();
}

TEST_F(Loopback, AHandlerThatThrowsCostsOnlyItsOwnRequest) {
  const auto fail = [](const http::Request&) -> http::Response { throw std::out_of_range("oops"); };
  kube::Client& client = Serve({{Method::kGet, "/inline", fail},
                                {Method::kGet, "/pooled", fail, /*blocks=*/true},
                                {Method::kGet, "/sound", Empty, /*blocks=*/true}});
  for (const char* path : {"/inline", "/pooled"})
    EXPECT_THAT(Outcome(client.Get(path, kube::Soon())), HasSubstr("500"));
  EXPECT_EQ(Outcome(client.Get("/sound", kube::Soon())), "ok");
}

TEST_F(Loopback, ABodyInPiecesArrivesWholeOrFails) {
  const auto count_to = [](int last) {
    return [last](const http::Request&) {
      return http::Response{.body = "0", .next_piece = [last, i = 0]() mutable {
                              if (++i == 5) throw std::out_of_range("oops");
                              return i > last ? "" : std::to_string(i);
                            }};
    };
  };
  kube::Client& client = Serve({{Method::kGet, "/sound", count_to(3), /*blocks=*/true},
                                {Method::kGet, "/broken", count_to(9)}});
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(client.GetText("/sound", kube::Soon()).value(), "0123");
    EXPECT_THAT(Outcome(client.GetText("/broken", kube::Soon())), HasSubstr("cannot reach"));
  }
}

TEST_F(Loopback, AnEndlessBodyIsDroppedWhenItsClientLeaves) {
  std::signal(SIGPIPE, SIG_IGN);
  std::promise<void> dropped;
  const auto endless = [&](const http::Request&) {
    const std::shared_ptr<void> witness(nullptr, [&](void*) { dropped.set_value(); });
    return http::Response{.next_piece = [witness] { return std::string("more"); }};
  };
  kube::Client& client = Serve({{Method::kGet, "/endless", endless}});
  EXPECT_THAT(Outcome(client.GetText("/endless", After(Duration(500)))), HasSubstr("cannot reach"));
  dropped.get_future().get();
}

TEST_F(Loopback, AThrottledCallIsRepeatedButNeverABindingOrAnEviction) {
  const auto calls = std::make_shared<std::atomic<int>>();
  const auto throttle_every_other = [calls](const http::Request&) {
    return http::Response{++*calls % 2 == 1 ? 429 : 200, "{}"};
  };
  kube::Client& client = Serve({{Method::kPost, "/post", throttle_every_other}});
  EXPECT_EQ(Outcome(client.Create("/post", json::object(), kube::Soon())), "ok");
  EXPECT_THAT(Outcome(client.CreateOnce("/post", json::object(), kube::Soon())), HasSubstr("429"));
  EXPECT_EQ(*calls, 3);
}

TEST(Backoff, PausesDoubleWithJitterAndNeverUndercutTheServer) {
  kube::Backoff backoff(Duration(1000), Duration(4000));
  std::set<Duration> longest;
  for (const int least : {1000, 2000, 4000, 4000, 4000, 4000, 4000, 4000}) {
    const Duration pause = backoff.Next();
    EXPECT_THAT(pause.count(), testing::AllOf(testing::Ge(least), testing::Le(least * 3 / 2)));
    if (least == 4000) longest.insert(pause);
  }
  EXPECT_GT(longest.size(), 1);
  EXPECT_GE(backoff.Next(kube::WithRetryAfter(Unavailable("busy"), Duration(9000))),
            Duration(9000));
}

TEST(PathsDeathTest, AnUnknownKindIsABug) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(kube::CollectionPath("Pods"), "an API path");
}

TEST_F(Loopback, ADeletionThatTheWatchMissedIsHealedByTheNextList) {
  const auto answer = [calls = std::make_shared<int>()](const http::Request&) -> http::Response {
    switch ((*calls)++) {
      case 0:
        return {
            200,
            R"({"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"uid": "ghost"}}, {"metadata": {"uid": "kept"}}]})"};
      case 1:
        return {200, "{\"type\": \"ERROR\", \"object\": {\"code\": 410}}\n"};
      default:
        return {
            200,
            R"({"metadata": {"resourceVersion": "9"}, "items": [{"metadata": {"uid": "kept"}}]})"};
    }
  };
  std::promise<std::string> removed;
  const kube::Reflector reflector(
      Serve({{Method::kGet, "/api/v1/pods", answer}}), {"Pod"},
      {.update = [](const json::value&) {},
       .remove = [&](const std::string& uid) { removed.set_value(uid); }});
  EXPECT_EQ(removed.get_future().get(), "ghost");
}

}  // namespace
}  // namespace amvgpu
