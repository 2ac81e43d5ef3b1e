#include "probe/hip.h"

#include <algorithm>

namespace probe {

Library::Library(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    for (const std::string folder : {"", "/opt/rocm/lib/"}) {
      for (const char* version : {"", ".7", ".6", ".1"}) {
        handle_ = dlopen((folder + name).append(version).c_str(), RTLD_NOW);
        if (handle_ != nullptr) return;
      }
    }
  }
  throw Obstacle("the image has no " + names.front());
}

void Library::Check(const char* name, int error) {
  if (error != 0) throw Obstacle(std::string(name) + " fails with error " + std::to_string(error));
}

void* Library::Find(const char* name) const {
  void* const function = dlsym(handle_, name);
  if (function == nullptr) throw Obstacle(std::string("the image's ROCm has no ") + name);
  return function;
}

Hip::Hip() : Library({"libamdhip64.so"}) {
  int count = 0;
  if (Try("hipGetDeviceCount", &count) != 0 || count == 0) throw Obstacle("HIP finds no GPU");
}

void* Hip::MakeStream() const {
  void* stream = nullptr;
  Call("hipStreamCreate", &stream);
  return stream;
}

void Hip::SayVersions() const {
  int version = 0;
  Call("hipRuntimeGetVersion", &version);
  Say("hip", std::to_string(version / 10'000'000) + "." + std::to_string(version / 100'000 % 100));
  Say("hip-build", version % 100'000);
  try {
    constexpr int kBuildVersion = 0x200;
    const char* build = "";
    Library({"libhsa-runtime64.so"}).Call("hsa_system_get_info", kBuildVersion, &build);
    std::string text = build;
    std::erase(text, '"');
    Say("rocr", text);
  } catch (const Obstacle& obstacle) {
    Say("rocr", std::string("unknown: ") + obstacle.what());
  }
}

}  // namespace probe
