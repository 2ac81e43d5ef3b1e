#include "daemon/enforcement/cdi_hook.h"

#include <sys/stat.h>

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(CdiHooks, NameOnlyAProgramThatCanRunAndGoThroughTheNodesShell) {
  const TemporaryFolder folder;
  const StateLayout state{folder.path()};
  const DmemSizes caps = {{"0000:01:00.0", Bytes{4096}}};
  const CdiHookHost bare{"/sys/fs/cgroup", /*has_shell=*/false};
  EXPECT_THAT(CdiHooksFor(caps, bare, state), IsEmpty());
  const std::string program = folder.Write("hooks/amvgpu-cdi-hook", "program");
  EXPECT_THAT(CdiHooksFor(caps, bare, state), IsEmpty());
  chmod(program.c_str(), 0755);
  EXPECT_THAT(CdiHooksFor({}, bare, state), IsEmpty());

  const json::value direct = CdiHooksFor(caps, bare, state).at(0);
  EXPECT_EQ(AsString(At(direct, {"hookName"})), "createRuntime");
  EXPECT_EQ(AsString(At(direct, {"path"})), program);
  EXPECT_THAT(AsStrings(At(direct, {"args"})),
              ElementsAre(program, "/sys/fs/cgroup", "drm/0000:01:00.0/vram 4096"));
  EXPECT_TRUE(At(direct, {"timeout"}).is_null());

  const json::value guarded = CdiHooksFor(caps, {"/sys/fs/cgroup", true}, state).at(0);
  EXPECT_EQ(AsString(At(guarded, {"path"})), "/bin/sh");
  EXPECT_THAT(AsStrings(At(guarded, {"args"})),
              ElementsAre("/bin/sh", "-c", R"("$0" "$@"; exit 0)", program, "/sys/fs/cgroup",
                          "drm/0000:01:00.0/vram 4096"));
}

}  // namespace
}  // namespace amvgpu
