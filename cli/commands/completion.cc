#include "cli/commands/completion.h"

#include "api/names.h"
#include "base/collections.h"
#include "base/text.h"
#include "cli/commands/common.h"

namespace amvgpu::console {
namespace {

using Words = std::vector<std::string>;

// The words before the cursor.
struct PendingQueue {
  Command command;
  Flags flags = CommonFlags();
  Call call;
  std::optional<Flag> awaits_value;

  const Flag* FindFlag(const std::string& word) const {
    return FindIf(flags, [&](const Flag& it) {
      return word == "--" + it.name || word == std::string{'-', it.letter};
    });
  }

  void Read(const std::string& word) {
    const size_t equals = word.find('=');
    if (awaits_value) {
      call.flags[std::exchange(awaits_value, std::nullopt)->name].push_back(word);
    } else if (const Flag* const flag = FindFlag(word.substr(0, equals));
               flag != nullptr && !flag->type.empty()) {
      awaits_value = *flag;
      if (equals != std::string::npos) Read(word.substr(equals + 1));
    } else if (const Command* const inner = FindBy(AllCommands(), &Command::name,
                                                   std::string(Trim(command.name + " " + word)))) {
      command = *inner;
      flags.insert(flags.end(), inner->flags.begin(), inner->flags.end());
    } else if (!word.starts_with('-')) {
      call.operands.push_back(word);
    }
  }
};

Words ValuesOf(const std::string& type, const Call& call) {
  const auto requirements = [&](Words arguments) {
    arguments.emplace_back("--request-timeout=3s");
    if (call.Has("namespace")) arguments.push_back("--namespace=" + call.Value("namespace"));
    return RunKubectl(AccessOf(call), arguments).value_or("");
  };
  const std::map<std::string, std::string> kinds = {{"POD", "pods"},
                                                    {"NODE", "nodes"},
                                                    {"NAMESPACE", "namespaces"},
                                                    {"PROJECT", "projects.amvgpu.io"}};
  if (kinds.contains(type))
    return SplitList(
        requirements({"get", kinds.at(type), "--output=jsonpath={.items[*].metadata.name}"}), ' ');
  if (type == "CONTEXT")
    return SplitList(requirements({"config", "get-contexts", "--output=name"}), '\n');
  if (type == "MODE") return {"spx", "dpx", "tpx", "qpx", "cpx", "none"};
  if (type == "SHELL") return {"bash", "zsh", "fish"};
  if (type != "CARD") return type.find('|') == std::string::npos ? Words() : SplitList(type, '|');
  Words addresses;
  for (const Device& card :
       ReadNodeView(ParseJson(requirements({"get", "node", call.Operand(0), "--output=json"}))
                        .value_or(json::value()))
           .offer.devices) {
    if (!Contains(addresses, card.address)) addresses.push_back(card.address);
  }
  return addresses;
}

Words Candidates(const PendingQueue& line, const std::string& last) {
  if (line.awaits_value) return ValuesOf(line.awaits_value->type, line.call);
  Words words;
  if (last.starts_with('-')) {
    for (const Flag& flag : line.flags) words.push_back("--" + flag.name);
    return words;
  }
  const std::string start = line.command.name.empty() ? "" : line.command.name + " ";
  for (const Command& command : AllCommands()) {
    if (command.name.starts_with(start) &&
        command.name.find(' ', start.size()) == std::string::npos)
      words.push_back(command.name.substr(start.size()));
  }
  const Words names = SplitList(line.command.operands, ' ');
  const size_t position = line.call.operands.size();
  if (position >= names.size() && !line.command.operands.ends_with("...")) return words;
  std::string type = names[std::min(position, names.size() - 1)];
  std::erase_if(type, [](char c) { return c == '[' || c == ']' || c == '.'; });
  return ValuesOf(type, line.call);
}

}  // namespace

std::string Complete(const Words& words) {
  PendingQueue line;
  for (size_t i = 0; i + 1 < words.size(); ++i) line.Read(words[i]);
  const std::string last = words.empty() ? "" : words.back();
  std::string text;
  for (const std::string& candidate : Candidates(line, last)) {
    if (candidate.starts_with(last)) text += Printable(candidate) + "\n";
  }
  // 0 lets the shell offer files, and 4 forbids it.
  return text + (line.awaits_value && line.awaits_value->type == "FILE" ? ":0\n" : ":4\n");
}

StatusOr<std::string> CompletionScript(const std::string& shell) {
  // bash splits words at the colons of a PCI address, so the line is read afresh.
  constexpr const char* kBash = R"(_kubectl_amvgpu() {
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line != *' ' ]] || words+=("")
  mapfile -t COMPREPLY < <(kubectl-amvgpu __complete "${words[@]:1}" | grep -v '^:')
  [[ ${words[-1]} != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${words[-1]%:*}:"}")
}
complete -o default -F _kubectl_amvgpu kubectl-amvgpu
)";
  constexpr const char* kZsh = R"zsh(#compdef kubectl-amvgpu
_kubectl-amvgpu() {
  compadd -- ${(f)"$(kubectl-amvgpu __complete "${(@)words[2,CURRENT]}" | grep -v '^:')"} || _files
}
if [[ $funcstack[1] == _kubectl-amvgpu ]]; then _kubectl-amvgpu; else compdef _kubectl-amvgpu kubectl-amvgpu; fi
)zsh";
  constexpr const char* kFish = R"(function __kubectl_amvgpu
    set -l last (commandline -ct)
    kubectl-amvgpu __complete (commandline -opc)[2..] "$last" | string match -v ':*'
end
complete -c kubectl-amvgpu -f -a '(__kubectl_amvgpu)'
complete -c kubectl-amvgpu -s f -l filename -l kubeconfig -rF
)";
  if (shell == "bash") return kBash;
  if (shell == "zsh") return kZsh;
  if (shell == "fish") return kFish;
  return Invalid("{} is not one of bash, zsh, fish", Quote(shell));
}

}  // namespace amvgpu::console
