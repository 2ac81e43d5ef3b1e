// Read once at start-up. docs/reference.md explains each.
#pragma once

#include <string>

#include "api/settings.h"
#include "coordinator/webhook/certificate_options.h"

namespace amvgpu {

struct CoordinatorOptions {
  Settings settings;
  std::string kubeconfig;
  std::string extender_address = "127.0.0.1:9396";
  std::string probe_address = ":9395";
  std::string webhook_address = ":9443";

  std::string lease_name;  // empty: the only replica
  std::string identity;    // empty: the host name

  std::string pod_name;  // empty: it neither checks its kube-scheduler nor publishes its settings
  bool corrects_scheduler_image = false;

  std::string webhook_config;
  std::string late_webhook_config;
  CertificateOptions certificate;
};

}  // namespace amvgpu
