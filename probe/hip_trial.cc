#include "probe/hip_trial.h"

#include <dlfcn.h>

#include <cstdio>
#include <string>

namespace probe {
namespace {

class Hip {
 public:
  Hip() {
    for (const std::string folder : {"", "/opt/rocm/lib/"}) {
      for (const char* version : {"", ".7", ".6"}) {
        if (library_ == nullptr)
          library_ = dlopen((folder + "libamdhip64.so" + version).c_str(), RTLD_NOW);
      }
    }
  }

  // Prints the runtime's version and the memory that it sees, or an error.
  bool Start() {
    if (library_ == nullptr) return Fail("the image has no libamdhip64.so");
    int version = 0;
    size_t free = 0;
    size_t total = 0;
    if (Call("hipRuntimeGetVersion", &version) != 0 || Call("hipMemGetInfo", &free, &total) != 0)
      return Fail("HIP finds no GPU");
    std::printf("hip %d.%d\nfree %zu\ntotal %zu\n", version / 10'000'000, version / 100'000 % 100,
                free >> 20, total >> 20);
    return true;
  }

  bool MakeStream() {
    void* stream = nullptr;
    return Call("hipStreamCreate", &stream) == 0 || Fail("HIP cannot make a stream");
  }

  void Take(const char* name, size_t mib) {
    void* memory = nullptr;
    std::printf("%s %s\n", name,
                Call("hipMalloc", &memory, mib << 20) == 0 ? "granted" : "refused");
  }

 private:
  static bool Fail(const char* why) {
    std::printf("error %s\n", why);
    return false;
  }

  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) {
    auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function == nullptr ? -1 : function(arguments...);
  }

  void* library_ = nullptr;
};

}  // namespace

int TrySlice(size_t limit_mib) {
  Hip hip;
  if (!hip.Start() || !hip.MakeStream()) return 1;
  hip.Take("within", limit_mib / 2);
  hip.Take("beyond", limit_mib * 3 / 4);
  return 0;
}

int TryCap(size_t beyond_mib) {
  constexpr size_t kSmall = 64;
  Hip hip;
  if (!hip.Start()) return 1;
  hip.Take("within", kSmall);
  hip.Take("beyond", beyond_mib);
  return 0;
}

}  // namespace probe
