#include <cstdlib>

#include "cmd/amvgpud/command_line.h"
#include "tests/unit/support.h"

namespace amvgpu {
namespace {

class Options : public testing::Test {
 protected:
  void TearDown() override { unsetenv("AMVGPU_SPLIT_COUNT"); }

  StatusOr<Command> WithFile(const std::string& text,
                             std::vector<std::string> arguments = {"plugin"}) const {
    arguments.push_back("--config=" + folder_.Write("config.yaml", text));
    return ParseCommandLine(arguments);
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Options, AFlagBeatsTheEnvironmentWhichBeatsTheFile) {
  EXPECT_EQ(WithFile("split-count: 3")->plugin.offer.split_count, 3);
  setenv("AMVGPU_SPLIT_COUNT", "4", 1);
  EXPECT_EQ(WithFile("split-count: 3")->plugin.offer.split_count, 4);
  EXPECT_EQ(WithFile("split-count: 3", {"plugin", "--split-count", "5"})->plugin.offer.split_count,
            5);
}

TEST_F(Options, AnUnknownKeyIsNamed) {
  EXPECT_THAT(Outcome(WithFile("mode: hami\nexclude-gpu: [card1]\n")),
              HasSubstr("line 2: unknown key \"exclude-gpu\""));
  EXPECT_THAT(Outcome(ParseCommandLine({"plugin", "--exclude-gpu=card1"})),
              HasSubstr("--exclude-gpu=card1"));
}

TEST_F(Options, BadValuesAreNamed) {
  EXPECT_THAT(Outcome(WithFile("reserved-memory: 1Gi")),
              HasSubstr("line 1: reserved-memory: \"1Gi\" is not a whole number"));
  EXPECT_THAT(Outcome(WithFile("mode: shared")),
              HasSubstr("\"shared\" is not one of coordinator, hami, exclusive"));
  EXPECT_THAT(Outcome(WithFile("pulse: 1\npulse: 2")), HasSubstr("line 2: \"pulse\" is set twice"));
  EXPECT_THAT(Outcome(WithFile("mode: [")), HasSubstr("not valid YAML"));
  EXPECT_THAT(Outcome(WithFile("mode: " + std::string(30000, '['))), HasSubstr("not valid YAML"));
  EXPECT_THAT(Outcome(WithFile(std::string(70000, '#'))), HasSubstr("longer than 65536 bytes"));
}

TEST_F(Options, FilesReadTheSameHoweverTheyAreSaved) {
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string("exclude-gpus: card1, card2\r\nreserved-memory: 450\r\n"))
    utf16 += {c, '\0'};
  for (const std::string& text :
       {std::string("exclude-gpus: [card1, card2]\nreserved-memory: 450\n"),
        std::string("\xef\xbb\xbf---\r\nexclude_gpus:\r\n  - card1\r\n  - "
                    "card2\r\nreserved_memory: '0450'\r\n"),
        std::string(R"({"exclude-gpus": "card1,card2", "reserved-memory": 450, "pulse": null})"),
        utf16}) {
    const StatusOr<Command> command = WithFile(text);
    ASSERT_EQ(Outcome(command), "ok");
    EXPECT_THAT(command->plugin.offer.excluded, ElementsAre("card1", "card2"));
    EXPECT_EQ(command->plugin.offer.reserved_memory, MiB{450});
  }
}

TEST_F(Options, TheOtherPluginsSpellingsWork) {
  const StatusOr<Command> command = ParseCommandLine(
      {"plugin", "--exclude-gpus=", "-split_count=4", "--allocator_policy", "spread"});
  ASSERT_EQ(Outcome(command), "ok");
  EXPECT_EQ(command->plugin.offer.split_count, 4);
  EXPECT_TRUE(command->plugin.spread_whole_gpus);
}

TEST_F(Options, TheOtherPluginsOwnSettingsWorkOrSayWhatToUse) {
  setenv("OPERATING_MODE", "partition", 1);
  const StatusOr<Command> command =
      ParseCommandLine({"plugin", "-logtostderr=true", "-stderrthreshold=INFO", "-v", "5", "-pulse",
                        "7", "-device_memory_scaling=1", "-report_node_capacity=false", "-ctr_path",
                        "/bin/ctr", "-metrics_bind_address=:9000"});
  unsetenv("OPERATING_MODE");
  ASSERT_EQ(Outcome(command), "ok");
  EXPECT_EQ(command->plugin.health.pulse_seconds, 7);
  EXPECT_EQ(command->plugin.probe_address, ":9000");
  EXPECT_EQ(command->plugin.offer.sharing, Sharing::kOnlyUndividable);
  EXPECT_THAT(Outcome(ParseCommandLine({"plugin", "-device_memory_scaling", "2"})),
              HasSubstr("--reserved-memory"));
  EXPECT_THAT(Outcome(ParseCommandLine({"plugin", "-report_node_capacity"})),
              HasSubstr("kubectl amvgpu gpus"));
  EXPECT_THAT(Outcome(ParseCommandLine({"-pulse=10"})), HasSubstr("plugin --mode=exclusive"));
}

TEST_F(Options, SwitchesTurnOnAndOffFromEverySource) {
  EXPECT_TRUE(ParseCommandLine({"plugin"})->plugin.dmem.enabled);
  EXPECT_FALSE(ParseCommandLine({"plugin", "-dmem_backend=false"})->plugin.dmem.enabled);
  EXPECT_FALSE(WithFile("dmem-backend: no")->plugin.dmem.enabled);
  EXPECT_TRUE(ParseCommandLine({"plugin", "--musl-fail-closed"})->plugin.kill_over_limit);
  EXPECT_FALSE(ParseCommandLine({"plugin", "--musl-fail-closed=false"})->plugin.kill_over_limit);
  EXPECT_THAT(Outcome(WithFile("dmem-backend: perhaps")), HasSubstr("perhaps"));
}

TEST_F(Options, ReservedMemoryIsANumberOrAuto) {
  EXPECT_TRUE(WithFile("reserved-memory: auto")->plugin.offer.reserves_for_driver);
  EXPECT_FALSE(WithFile("reserved-memory: auto", {"plugin", "--reserved-memory=5"})
                   ->plugin.offer.reserves_for_driver);
  EXPECT_THAT(Outcome(WithFile("reserved-memory: all")), HasSubstr(", or auto"));
}

TEST_F(Options, ContainersKeepTheirEnvironmentUnlessAFlagChangesIt) {
  const GrantDefaults usual = ParseCommandLine({"plugin"})->plugin.grants;
  EXPECT_TRUE(usual.visible_devices_env && !usual.save_areas_in_vram);
  const GrantDefaults chosen =
      WithFile("visible-devices-env: false\nqueue-save-areas: vram")->plugin.grants;
  EXPECT_TRUE(!chosen.visible_devices_env && chosen.save_areas_in_vram);
  EXPECT_THAT(Outcome(WithFile("queue-save-areas: gtt")), HasSubstr("not one of host, vram"));
}

TEST_F(Options, InspectReadsThePluginsFile) {
  EXPECT_EQ(WithFile("pulse: 5\nreserved-memory: 7", {"inspect"})->plugin.offer.reserved_memory,
            MiB{7});
}

}  // namespace
}  // namespace amvgpu
