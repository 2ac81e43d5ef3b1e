// fuzzer --target=NAME [libFuzzer's options]
#include <cstdint>

#include "tests/fuzz/targets.h"

namespace {
amvgpu::fuzz::Target target = nullptr;
}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  constexpr std::string_view kFlag = "--target=";
  const std::string first = *argc > 1 ? (*argv)[1] : "";
  target = amvgpu::fuzz::Choose(first.starts_with(kFlag) ? first.substr(kFlag.size()) : "");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  target({reinterpret_cast<const char*>(data), size}).IgnoreError();
  return 0;
}
