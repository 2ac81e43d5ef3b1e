// What our programs tell each other.
#include "api/node_status.h"
#include "api/reasons.h"
#include "api/settings.h"
#include "base/json.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

TEST(Reasons, ACodeSurvivesAnyWordingAndTheWordsOf020StillCount) {
  const Status error = WithReason(Unavailable("other words"), reasons::kNoRoomYet);
  EXPECT_TRUE(HasReason("rpc error: desc = " + Message(error), reasons::kNoRoomYet));
  EXPECT_FALSE(HasReason(Message(error), reasons::kGrantLost));
  EXPECT_TRUE(HasReason("no room on GPU 0000:01:00.0: ", reasons::kNoRoomYet));
  EXPECT_TRUE(HasReason("this pod's grant in /x is lost or damaged", reasons::kGrantLost));
}

TEST(NodeStatus, ItsProblemHasACodeAlsoFrom020) {
  using enum NodeProblem::Reason;
  const NodeStatus status{.problem = {kRival, "other words"}};
  EXPECT_EQ(DecodeNodeStatus(EncodeNodeStatus(status)).value(), status);
  for (const auto& [words, reason] :
       {std::pair{"another program hands out this node's AMD GPUs, on x", kRival},
        {"every GPU is excluded", kAllExcluded},
        {"the amdgpu driver is not loaded", kOther}}) {
    EXPECT_EQ(DecodeNodeStatus(ToText({{"version", 1}, {"problem", words}}))->problem.reason,
              reason);
  }
}

TEST(Settings, VersionOneOpensAndWhatIsUnknownIsSkipped) {
  const Settings read = DecodeSettings(R"({"version": 1, "flags": {"kueue": "true", "future": "1",
      "default-mem": "512", "resource-naming-strategy": "mixed", "accept-scheduler-names": ""}})")
                            .value();
  EXPECT_TRUE(read.serves_kueue && read.placement.mixed_naming);
  EXPECT_EQ(read.default_memory, MiB{512});
  EXPECT_THAT(read.accepted_scheduler_names, IsEmpty());
  EXPECT_EQ(EncodeSettings(DecodeSettings(EncodeSettings(read)).value()), EncodeSettings(read));
  EXPECT_EQ(SettingsInArguments({"coordinator", "--scheduler-name=old"}).scheduler_name, "old");
}

}  // namespace
}  // namespace amvgpu
