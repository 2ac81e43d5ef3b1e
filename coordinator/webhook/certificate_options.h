#pragma once

#include <string>

namespace amvgpu {

struct CertificateOptions {
  std::string file;  // empty: it issues its own
  std::string key_file;
  int lifetime_seconds = 30 * 24 * 3600;  // of its own
};

}  // namespace amvgpu
