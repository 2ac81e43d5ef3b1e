#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/webhook/certificate_options.h"
#include "coordinator/webhook/webhook_config.h"
#include "http/certificates.h"
#include "http/server.h"

namespace amvgpu {

// Keeps the webhook's server supplied with a certificate that the API server trusts.
//
// Given files, it rereads them as cert-manager renews them. Otherwise each replica makes a key that
// never leaves its memory, adds the certificate to the webhook's caBundle, and serves it only once
// it is there. It makes the next at half of the lifetime.
class CertificateKeeper {
 public:
  // `config` may be null if there are files. `late_config`, if any, gets the same bundle.
  CertificateKeeper(CertificateOptions options, std::string identity, WebhookConfig* config,
                    WebhookConfig* late_config, http::Server& server);

  bool ready() const { return ready_; }

 private:
  Status ServeFiles();
  Status ServeOwn();
  Status Publish(json::array& webhooks);
  Status CopyBundleToLateConfig();

  const CertificateOptions options_;
  const std::string identity_;
  WebhookConfig* const config_;
  WebhookConfig* const late_config_;
  http::Server& server_;
  std::atomic<bool> ready_ = false;

  std::string bundle_;  // as last published, in base64
  http::Certificate served_;
  std::optional<http::Certificate> next_;
  std::optional<Deadline> next_is_trusted_at_;
  log::Problem problem_;
  Worker worker_;
  std::vector<ChangeSignal::Subscription> subscriptions_;
};

}  // namespace amvgpu
