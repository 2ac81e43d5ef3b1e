#include "coordinator/core/plugin_probe.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

using enum PluginContact::Answer;
using std::chrono::seconds;

TEST(PluginContact, APluginThatFallsSilentGetsNoPodUntilItAnswersAgain) {
  PluginContact contact;
  const Deadline start = Clock::now();
  EXPECT_TRUE(contact.Note(kReady, start));
  EXPECT_FALSE(contact.Note(kNone, start + seconds(1)));
  EXPECT_FALSE(contact.Note(kNotReady, start + seconds(2)));
  EXPECT_TRUE(contact.Note(kReady, start + seconds(3)));
}

TEST(PluginContact, AFirewallHoldsNoPodBackAndIsRarelyTried) {
  PluginContact contact;
  const Deadline start = Clock::now();
  EXPECT_TRUE(contact.Note(kNone, start));
  EXPECT_FALSE(contact.IsWorthAsking(start + seconds(60)));
  EXPECT_TRUE(contact.IsWorthAsking(start + PluginContact::kAskAgainAfter));
}

TEST(PluginContact, LongSilenceIsBlamedOnTheNetworkButAnOldOneIsForgotten) {
  PluginContact contact;
  const Deadline start = Clock::now();
  EXPECT_TRUE(contact.Note(kReady, start));
  EXPECT_FALSE(contact.Note(kNone, start));
  EXPECT_FALSE(contact.Note(kNone, start + seconds(3600)));
  EXPECT_TRUE(contact.Note(kNone, start + seconds(3600) + PluginContact::kSilenceCountsFor));
}

}  // namespace
}  // namespace amvgpu
