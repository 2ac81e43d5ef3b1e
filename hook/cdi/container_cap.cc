#include "hook/cdi/container_cap.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string_view>

namespace amvgpu::cdi {
namespace {

constexpr size_t kLongestInput = 4 << 20;
constexpr size_t kNowhere = std::string_view::npos;

std::string ReadToEnd(int file) {
  std::string text;
  std::array<char, 4096> buffer{};
  ssize_t size = 0;
  while (text.size() < kLongestInput && (size = read(file, buffer.data(), buffer.size())) > 0)
    text.append(buffer.data(), size);
  return text;
}

// The letters and digits that a top-level member's value starts with. Nested members are skipped,
// because the pod's author chooses the annotations.
std::string MemberOf(std::string_view object, std::string_view name) {
  constexpr std::string_view kBlanks = " \t\r\n";
  int depth = 0;
  for (size_t at = 0; at < object.size(); ++at) {
    if (object[at] == '{' || object[at] == '[') ++depth;
    if (object[at] == '}' || object[at] == ']') --depth;
    if (object[at] != '"') continue;
    const size_t start = ++at;
    while (at < object.size() && object[at] != '"') at += object[at] == '\\' ? 2 : 1;
    const size_t colon = object.find_first_not_of(kBlanks, at + 1);
    if (colon == kNowhere) break;
    if (depth != 1 || object[colon] != ':' || object.substr(start, at - start) != name) continue;
    const size_t first = object.find_first_not_of(kBlanks, colon + 1);
    if (first == kNowhere) break;
    const std::string_view value = object.substr(object[first] == '"' ? first + 1 : first);
    return std::string(
        value.substr(0, value.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz")));
  }
  return "";
}

// From the text of /proc/PID/cgroup: the path as far as the part that has the container's id. Under
// a runtime that starts a virtual machine there is none, and that cgroup is not ours to cap.
std::string CgroupNamedBy(std::string_view text, std::string_view id) {
  const size_t named = text.find(id);
  if (named == kNowhere) return "";
  const size_t line = text.rfind('\n', named) + 1;  // 0 for the first
  const size_t start = text.find('/', line);
  if (start > named) return "";
  const size_t end = std::min(text.find_first_of("/\n", named), text.size());
  return std::string(text.substr(start, end - start));
}

// Without O_NONBLOCK, Linux 7.3 would block while it evicts down to a lower cap.
std::string WriteLine(const std::string& path, const std::string& line) {
  const int file = open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  const bool is_written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
  const int error = errno;
  if (file >= 0) close(file);
  return is_written ? "" : "cannot write '" + line + "' to " + path + ": " + std::strerror(error);
}

// A cgroup has the files only when every ancestor passes the controller on.
std::string EnableController(const std::string& cgroup_root, const std::string& cgroup) {
  for (size_t end = 0; end != kNowhere; end = cgroup.find('/', end + 1)) {
    std::string problem =
        WriteLine(cgroup_root + cgroup.substr(0, end) + "/cgroup.subtree_control", "+dmem");
    if (!problem.empty()) return problem;
  }
  return "";
}

}  // namespace

std::string CapContainer(int input, const std::string& cgroup_root,
                         const std::vector<std::string>& lines) {
  constexpr size_t kShortestId = 12;
  const std::string state = ReadToEnd(input);
  const std::string pid = MemberOf(state, "pid");
  const std::string id = MemberOf(state, "id");
  if (pid.empty() || pid.find_first_not_of("0123456789") != kNowhere || id.size() < kShortestId)
    return "standard input has no container's pid and id";
  const int file = open(("/proc/" + pid + "/cgroup").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "there is no process " + pid;
  const std::string cgroup = CgroupNamedBy(ReadToEnd(file), id);
  close(file);
  if (cgroup.empty()) return "process " + pid + " is not in a cgroup of container " + id;

  const std::string caps = cgroup_root + cgroup + "/dmem.max";
  std::string problem =
      access(caps.c_str(), F_OK) == 0 ? "" : EnableController(cgroup_root, cgroup);
  if (!problem.empty()) return problem;
  // One region for each write: Linux 7.3 takes no more.
  for (const std::string& line : lines) {
    if (std::string failure = WriteLine(caps, line); problem.empty()) problem = std::move(failure);
  }
  return problem;
}

}  // namespace amvgpu::cdi
