// Turns Flags into options of CLI11, for both programs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/flag.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
class Option;
}  // namespace CLI

namespace amvgpu {

// `on_set` gets each value that has passed Flag::Set. A flag may be repeated, as with Go's flags.
CLI::Option* AddFlag(CLI::App& app, const Flag& flag,
                     const std::function<void(const std::string&)>& on_set = {});

// The arguments as CLI::App::parse takes them.
std::vector<std::string> PrepareWords(const std::vector<std::string>& arguments);

}  // namespace amvgpu
