#include "cli/commands/manual.h"

#include <absl/strings/str_replace.h>

#include "base/release.h"
#include "cli/commands/command.h"

namespace amvgpu::console {
namespace {

std::string Roff(const std::string& text) {
  return absl::StrReplaceAll(text, {{"-", "\\-"}, {"\n", " "}, {"`", "\\(aq"}});
}

std::string ListFlags(const Flags& flags) {
  std::string text;
  for (const Flag& flag : flags)
    text += fmt::format(".TP\n\\fB{}\\-\\-{}\\fR \\fI{}\\fR\n{}\n",
                        flag.letter != 0 ? fmt::format("\\-{}, ", flag.letter) : "",
                        Roff(flag.name), Roff(flag.type), Roff(flag.help));
  return text;
}

}  // namespace

std::string Manual() {
  std::string text = fmt::format(
      ".TH KUBECTL\\-AMVGPU 1 \"\" \"amvgpu {}\"\n.SH NAME\nkubectl\\-amvgpu \\- show and steer "
      "the sharing of AMD GPUs\n"
      ".SH SYNOPSIS\n.B kubectl amvgpu\n.I COMMAND\n.RI [ FLAGS ]\n.SH FLAGS OF EVERY "
      "COMMAND\n{}.SH COMMANDS\n",
      Release(), ListFlags(CommonFlags()));
  for (const Command& command : AllCommands()) {
    if (command.run != nullptr)
      text += fmt::format(".SS {} {}\n{}. {}\n{}", Roff(command.name), command.operands,
                          Roff(command.summary), Roff(command.details), ListFlags(command.flags));
  }
  return text +
         ".SH EXIT STATUS\n0 done, 1 failed, 2 bad usage, 3 explain or doctor found trouble.\n.SH "
         "SEE ALSO\n.BR amvgpud (1),\n.BR kubectl (1)\n";
}

}  // namespace amvgpu::console
