#include "partition/overrides.h"

#include "base/text.h"

namespace amvgpu {

StatusOr<Sharing> ParseSharing(const std::string& operating_mode) {
  const std::string word = ToLower(Trim(operating_mode));
  if (word.empty()) return Sharing::kDefault;
  if (word == "cu") return Sharing::kAll;
  if (word == "partition") return Sharing::kOnlyUndividable;
  return Invalid("{} is not one of cu, partition", Quote(operating_mode));
}

}  // namespace amvgpu
