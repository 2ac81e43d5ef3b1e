#include "daemon/allocation/folder_mount.h"

#include <utility>
#include <vector>

#include "base/files.h"
#include "base/text.h"

namespace amvgpu {
namespace {

// As mountinfo writes a path.
std::string EscapeMountPoint(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    const bool is_special = std::string_view(" \t\n\\").find(letter) != std::string_view::npos;
    escaped += is_special ? fmt::format("\\{:03o}", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace

FolderMount::FolderMount(std::string path, std::string proc_root)
    : path_(std::move(path)),
      proc_root_(std::move(proc_root)),
      source_(ReadSource()),
      sees_node_(!source_.empty() && IsSameFile(path_, OnNode())) {}

// The fourth field of mountinfo follows a move, and ends in "//deleted" after a deletion.
std::string FolderMount::ReadSource() const {
  const std::string mount_point = EscapeMountPoint(RealPath(path_));
  std::string source;
  for (const std::string& line :
       SplitList(ReadValue(proc_root_ + "/self/mountinfo").value_or(""), '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    if (fields.size() > 4 && fields[4] == mount_point) source = fields[3];  // the last is on top
  }
  return source;
}

bool FolderMount::IsDetached() const {
  if (source_.empty()) return false;
  const std::string source = ReadSource();
  if (source.empty()) return false;  // the list cannot be read now
  // Only the node's own view shows a disk that was mounted there, or unmounted.
  return source != source_ || source.ends_with("//deleted") ||
         (sees_node_ && Exists(path_) && !IsSameFile(path_, OnNode()));
}

}  // namespace amvgpu
