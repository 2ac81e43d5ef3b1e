#include "coordinator/webhook/certificate_keeper.h"

#include <absl/strings/escaping.h>

#include <ctime>

#include "base/collections.h"
#include "base/files.h"

namespace amvgpu {
namespace {

// Replicas that are gone leave theirs behind. A live one whose own is pushed out adds it again.
constexpr size_t kMaxCertificates = 16;
// For every API server to see the new bundle.
constexpr Duration kTrustSpreadsIn{1000};

std::string HostOf(const json::value& client_config) {
  if (const json::value& service = At(client_config, {"service"}); service.is_object())
    return fmt::format("{}.{}.svc", AsString(At(service, {"name"})),
                       AsString(At(service, {"namespace"})));
  std::string host = AsString(At(client_config, {"url"}));
  host.erase(0, std::string_view("https://").size());
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1)
                               : host.substr(0, host.find_first_of(":/"));
}

void SetBundle(json::array& webhooks, const std::string& bundle) {
  for (json::value& webhook : webhooks) webhook.at("clientConfig").as_object()["caBundle"] = bundle;
}

}  // namespace

CertificateKeeper::CertificateKeeper(CertificateOptions options, std::string identity,
                                     WebhookConfig* config, WebhookConfig* late_config,
                                     http::Server& server)
    : options_(std::move(options)),
      identity_(std::move(identity)),
      config_(config),
      late_config_(late_config),
      server_(server) {
  for (const WebhookConfig* watched : {config_, late_config_}) {
    if (watched != nullptr)
      subscriptions_.push_back(watched->changes().Subscribe([this] { worker_.Wake(); }));
  }
  worker_.Start([this](const std::stop_token&) {
    Status status = options_.file.empty() ? ServeOwn() : ServeFiles();
    status.Update(CopyBundleToLateConfig());
    problem_.Report(Message(WithContext(status, "the webhook's certificate")));
    return next_is_trusted_at_ ? std::max(TimeLeft(*next_is_trusted_at_), Duration(50))
                               : Duration(2000);
  });
}

Status CertificateKeeper::ServeFiles() {
  http::Certificate read;
  ASSIGN_OR_RETURN(read.pem, ReadFile(options_.file));
  ASSIGN_OR_RETURN(read.key_pem, ReadFile(options_.key_file));
  if (read.pem == served_.pem && read.key_pem == served_.key_pem) return OkStatus();
  RETURN_IF_ERROR(WithContext(server_.UseCertificate(read.pem, read.key_pem), options_.file));
  served_ = std::move(read);
  ready_ = true;
  return OkStatus();
}

Status CertificateKeeper::Publish(json::array& webhooks) {
  const std::int64_t now = std::time(nullptr);
  const json::value& client_config = At(webhooks.front(), {"clientConfig"});
  if (!next_ && served_.expires - now <= options_.lifetime_seconds / 2) {
    ASSIGN_OR_RETURN(
        next_, http::IssueCertificate(identity_, HostOf(client_config), options_.lifetime_seconds));
  }
  std::string pem;
  absl::Base64Unescape(AsString(At(client_config, {"caBundle"})), &pem);
  std::vector<http::Certificate> bundle = http::ReadBundle(pem);
  std::erase_if(bundle,
                [&](const http::Certificate& certificate) { return certificate.expires < now; });
  for (const http::Certificate& own : {served_, next_.value_or(served_)}) {
    if (own.expires >= now && FindBy(bundle, &http::Certificate::pem, own.pem) == nullptr)
      bundle.push_back(own);
  }
  pem.clear();
  for (size_t i = bundle.size() - std::min(bundle.size(), kMaxCertificates); i < bundle.size(); ++i)
    pem += bundle[i].pem;
  SetBundle(webhooks, bundle_ = absl::Base64Escape(pem));
  return OkStatus();
}

Status CertificateKeeper::CopyBundleToLateConfig() {
  if (late_config_ == nullptr || bundle_.empty()) return OkStatus();
  // Only if it lacks our own: another replica's bundle may be newer than the one that we know.
  const auto copy = [this](json::array& webhooks) {
    std::string pem;
    absl::Base64Unescape(AsString(At(webhooks.front(), {"clientConfig", "caBundle"})), &pem);
    if (pem.find(served_.pem) == std::string::npos ||
        pem.find(next_.value_or(served_).pem) == std::string::npos)
      SetBundle(webhooks, bundle_);
    return OkStatus();
  };
  return late_config_->Ensure(copy).status();
}

Status CertificateKeeper::ServeOwn() {
  const StatusOr<bool> published =
      config_->Ensure([this](json::array& webhooks) { return Publish(webhooks); });
  if (!published.value_or(false)) bundle_.clear();
  if (!published.value_or(false) || !next_) {
    next_is_trusted_at_.reset();
    // It may have expired while it could not be published.
    if (next_ && next_->expires <= std::time(nullptr)) next_.reset();
    return published.status();
  }
  if (!next_is_trusted_at_) next_is_trusted_at_ = After(kTrustSpreadsIn);
  if (Clock::now() < *next_is_trusted_at_) return OkStatus();
  next_is_trusted_at_.reset();
  RETURN_IF_ERROR(server_.UseCertificate(next_->pem, next_->key_pem));
  served_ = *std::exchange(next_, std::nullopt);
  ready_ = true;
  log::Info("serving the webhook with a new certificate");
  return OkStatus();
}

}  // namespace amvgpu
