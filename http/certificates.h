// X.509 certificates in PEM, through OpenSSL.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace amvgpu::http {

struct Certificate {
  std::string pem;
  std::string key_pem;  // empty for one from a bundle
  std::string subject;
  std::int64_t expires = 0;  // Unix seconds
};

// A new key, and a certificate for `host`, a name or an address, that is its own authority.
StatusOr<Certificate> IssueCertificate(const std::string& subject, const std::string& host,
                                       std::int64_t seconds);

// Stops at the first that is malformed.
std::vector<Certificate> ReadBundle(const std::string& pem);

}  // namespace amvgpu::http
