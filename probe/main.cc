// Runs in the pod of `kubectl amvgpu doctor --probe`. It only reports; console/views/probe.cc
// judges.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "probe/hip_trial.h"
#include "probe/queue_tracer.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number = [&](size_t position) {
    return std::strtoul(words[position].c_str(), nullptr, 10);
  };
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  if (words.size() == 2 && words[0] == "copy") {
    std::error_code error;
    std::filesystem::copy_file("/proc/self/exe", words[1], error);
    if (error) std::printf("error %s\n", error.message().c_str());
    return error ? 1 : 0;
  }
  if (words.size() == 2 && words[0] == "cap") return probe::TryCap(number(1));
  if (words.size() != 3 || words[0] != "slice") {
    std::fputs(
        "usage: amvgpu-probe copy FILE | slice LIMIT_MIB BEYOND_CAP_MIB | cap BEYOND_CAP_MIB\n",
        stderr);
    return 2;
  }

  unsetenv("HSA_CU_MASK");  // so that a mask can only be the hook's
  const int status = probe::TraceQueues([&] { return probe::TrySlice(number(1)); });
  if (status != 0 || number(2) == 0) return status;
  std::puts("part cap");
  unsetenv("LD_PRELOAD");
  execl("/proc/self/exe", argv[0], "cap", argv[3], nullptr);
  return 1;
}
