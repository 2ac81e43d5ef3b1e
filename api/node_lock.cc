#include "api/node_lock.h"

#include <absl/time/time.h>

#include "base/text.h"

namespace amvgpu {

StatusOr<NodeLock> ParseNodeLock(std::string_view text) {
  const std::vector<std::string_view> fields = Split(text, ',');
  absl::Time time;
  if ((fields.size() != 1 && fields.size() != 3) ||
      !absl::ParseTime(absl::RFC3339_full, std::string(fields[0]), &time, nullptr)) {
    return Invalid("{} is not of the form time,namespace,pod", Quote(text));
  }
  NodeLock lock{.unix_time = absl::ToUnixSeconds(time)};
  if (fields.size() == 3) lock.holder = {std::string(fields[1]), std::string(fields[2])};
  return lock;
}

}  // namespace amvgpu
