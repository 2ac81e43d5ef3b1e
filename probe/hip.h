// The image's HIP runtime, loaded at run time, so that the probe needs no particular release.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "probe/report.h"

namespace probe {

// One of ROCm's libraries, whose functions return 0 or an error's number.
class Library {
 public:
  // Takes the first of `names`, such as "libamdhip64.so", that the image has. Throws an Obstacle.
  explicit Library(const std::vector<std::string>& names);

  // Throws an Obstacle if the library lacks the function.
  template <typename... Arguments>
  int Try(const char* name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(Find(name))(arguments...);
  }

  // Also throws if the function fails.
  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments) const {
    Check(name, Try(name, arguments...));
  }

  static void Check(const char* name, int error);

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
};

class Hip : public Library {
 public:
  // Throws an Obstacle unless HIP finds a GPU.
  Hip();

  // False if the function reports a lack of memory.
  template <typename... Arguments>
  bool Allocate(const char* name, Arguments... arguments) const {
    constexpr int kOutOfMemory = 2;
    const int error = Try(name, arguments...);
    if (error == kOutOfMemory) return false;
    Check(name, error);
    return true;
  }

  void* MakeStream() const;
  void SayVersions() const;
};

}  // namespace probe
