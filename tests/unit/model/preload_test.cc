#include "api/preload.h"

#include "tests/unit/support.h"

namespace amvgpu {
namespace {

// The hook's path is written as HOOK. A second call must change nothing.
std::string EnvWithHook(const std::string& text) {
  const json::array env = WithHookPreloaded(ParseJson(text).value().as_array());
  EXPECT_TRUE(PreloadsHook(env));
  EXPECT_EQ(WithHookPreloaded(env), env);
  std::string entries;
  for (const json::value& entry : env) {
    const bool has_source = !At(entry, {"valueFrom"}).is_null();
    entries += AsString(At(entry, {"name"})) + "=" +
               (has_source ? "SOURCE" : AsString(At(entry, {"value"}))) + ";";
  }
  return entries.replace(entries.find(kHookInContainer), kHookInContainer.size(), "HOOK");
}

TEST(Preload, TheHookPrecedesThePodsLibrariesInTheEntryThatCounts) {
  EXPECT_EQ(EnvWithHook("[]"), "LD_PRELOAD=HOOK;");
  EXPECT_EQ(EnvWithHook(R"([{"name": "LD_PRELOAD"}])"), "LD_PRELOAD=HOOK;");
  EXPECT_EQ(EnvWithHook(R"([{"name": "LD_PRELOAD", "value": "a.so"},
                            {"name": "LD_PRELOAD", "value": "$(LD_PRELOAD) $(LIB)/b.so"}])"),
            "LD_PRELOAD=a.so;LD_PRELOAD=HOOK:$(LD_PRELOAD) $(LIB)/b.so;");
}

TEST(Preload, APodThatNamesTheHookKeepsItsOrder) {
  EXPECT_EQ(
      EnvWithHook(R"([{"name": "LD_PRELOAD", "value": "/usr/local/vgpu/libamvgpu.so a.so"}])"),
      "LD_PRELOAD=HOOK a.so;");
}

TEST(Preload, AValueFromElsewhereIsReferredToAndMayBeMissing) {
  EXPECT_EQ(EnvWithHook(R"([{"name": "LD_PRELOAD", "valueFrom": {"configMapKeyRef": {"key": "k"}}},
                            {"name": "LATER", "value": "1"}])"),
            "AMVGPU_POD_PRELOAD=SOURCE;LD_PRELOAD=HOOK:$(AMVGPU_POD_PRELOAD);LATER=1;");
  EXPECT_EQ(
      EnvWithHook(R"([{"name": "LD_PRELOAD", "valueFrom": {"secretKeyRef": {"optional": true}}}])"),
      "AMVGPU_POD_PRELOAD=;AMVGPU_POD_PRELOAD=SOURCE;LD_PRELOAD=HOOK:$(AMVGPU_POD_PRELOAD);");
}

}  // namespace
}  // namespace amvgpu
