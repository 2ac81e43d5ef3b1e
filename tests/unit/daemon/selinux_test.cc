#include "daemon/allocation/selinux.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Selinux, AFileThatCannotBeLabelledStopsTheContainerOnlyWhereSelinuxEnforces) {
  const TemporaryFolder sysfs;
  const std::vector<std::string> files = {sysfs.path() + "/missing"};
  EXPECT_EQ(Outcome(LabelForContainers(files, sysfs.path())), "ok");
  sysfs.Write("fs/selinux/enforce", "0");
  EXPECT_EQ(Outcome(LabelForContainers(files, sysfs.path())), "ok");
  sysfs.Write("fs/selinux/enforce", "1");
  EXPECT_THAT(Outcome(LabelForContainers(files, sysfs.path())), HasSubstr("SELinux would keep"));
}

}  // namespace
}  // namespace amvgpu
