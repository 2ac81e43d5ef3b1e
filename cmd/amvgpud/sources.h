// Where amvgpud's settings come from. Each is --some-name, also spelt --some_name as in the other
// AMD plugins; AMVGPU_SOME_NAME in the environment; and some-name in the config file.
#pragma once

#include "cmd/flags/cli11.h"

namespace amvgpu {

void AddFlagsWithVariables(CLI::App& app, const Flags& flags);

// Keys that only `also_known` has are skipped, so that inspect can read the plugin's file.
Status ApplyConfigFile(const std::string& path, CLI::App& app, const CLI::App& also_known);

// Turns --some_name and Go's -some_name into --some-name.
std::vector<std::string> RespellFlags(std::vector<std::string> arguments, const CLI::App& app);

}  // namespace amvgpu
