#pragma once

#include <functional>
#include <string>

#include "base/change_signal.h"
#include "base/mutex.h"
#include "kube/reflector.h"

namespace amvgpu {

// One of our MutatingWebhookConfigurations, which every replica edits. Thread-safe.
class WebhookConfig {
 public:
  WebhookConfig(kube::Client& client, std::string name);

  // Lets `edit` change the list of webhooks, which is not empty, and writes it if it did. Returns
  // whether the API server had it that way already.
  StatusOr<bool> Ensure(const std::function<Status(json::array& webhooks)>& edit);

  const ChangeSignal& changes() const { return changes_; }

 private:
  void Remember(const json::value& object);

  kube::Client& client_;
  const std::string name_;
  ChangeSignal changes_;
  Mutex mutex_;
  json::value object_ ABSL_GUARDED_BY(mutex_);
  kube::Reflector reflector_;
};

}  // namespace amvgpu
