#include "supervisor/supervisor.h"

#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "base/background_destroyer.h"
#include "base/collections.h"
#include "base/log.h"
#include "supervisor/crash_limit.h"
#include "supervisor/protocol.h"
#include "supervisor/relay.h"

namespace amvgpu {
namespace {

// The sockets that the plugins have asked for, which outlast each of them.
class Relays {
 public:
  bool Obey(char order, const std::string& socket) {
    Entry* const known = FindBy(open_, &Entry::socket, socket);
    if (known != nullptr && order == kOrderNotToPassOn) known->is_passed_on = false;
    if (known != nullptr && order == kOrderToClose) Close(*known);
    if (known != nullptr || order != kOrderToRelay) return true;
    std::unique_ptr<Relay> relay = Relay::Listen(socket);
    if (!relay) return false;
    open_.push_back({socket, std::move(relay)});
    return true;
  }

  // Closes the others, and returns those that the next plugin inherits, one on each line.
  std::string PassOn() {
    while (Entry* const entry = FindBy(open_, &Entry::is_passed_on, false)) Close(*entry);
    std::string lines;
    for (const Entry& entry : open_) lines += entry.socket + "\n";
    return lines;
  }

 private:
  struct Entry {
    std::string socket;
    std::unique_ptr<Relay> relay;
    bool is_passed_on = true;
  };

  // In the background, as a call in progress may hold it up.
  void Close(Entry& entry) {
    entry.relay->Close();
    closing_.Destroy(std::move(entry.relay));
    std::erase_if(open_, [](const Entry& it) { return !it.relay; });
  }

  std::vector<Entry> open_;
  BackgroundDestroyer closing_;
};

struct PluginProcess {
  pid_t pid = 0;
  Descriptor orders;
};

StatusOr<PluginProcess> Spawn(const char* program, char** arguments,
                              std::vector<std::string> more_variables) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return SystemError("make a socket for", program);
  PluginProcess plugin{.orders = Descriptor(ends[0])};
  const Descriptor its_end(ends[1]);
  std::vector<char*> environment;
  environment.reserve(more_variables.size());
  for (std::string& variable : more_variables) environment.push_back(variable.data());
  for (char** variable = environ; *variable != nullptr; ++variable)
    environment.push_back(*variable);
  environment.push_back(nullptr);

  // It inherits that SIGTERM is blocked, and so takes even an early one in good order.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, its_end.get(), kOrdersDescriptor);
  const int error =
      posix_spawn(&plugin.pid, program, &actions, nullptr, arguments, environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return plugin;
  errno = error;
  return SystemError("run", program);
}

// Returns false once the plugin has closed its end.
bool TakeOrder(const Descriptor& orders, Relays& relays) {
  std::array<char, PATH_MAX> order{};
  const ssize_t size = recv(orders.get(), order.data(), order.size(), 0);
  if (size <= 0) return false;
  const bool is_done = relays.Obey(order[0], std::string(order.data() + 1, size - 1));
  send(orders.get(), is_done ? &kOrderDone : &kOrderFailed, 1, MSG_NOSIGNAL);
  return true;
}

struct Ending {
  int status = 0;  // as waitpid gives it
  bool was_asked_for = false;
};

Ending ServeUntilItEnds(const PluginProcess& plugin, const Descriptor& signals, Relays& relays) {
  std::array<pollfd, 2> sources = {{{signals.get(), POLLIN, 0}, {plugin.orders.get(), POLLIN, 0}}};
  Ending ending;
  while (waitpid(plugin.pid, &ending.status, WNOHANG) != plugin.pid) {
    if (poll(sources.data(), sources.size(), -1) < 0) continue;
    if (sources[1].revents != 0 && !TakeOrder(plugin.orders, relays)) sources[1].fd = -1;
    signalfd_siginfo signal{};
    if (sources[0].revents != 0 && read(signals.get(), &signal, sizeof signal) > 0 &&
        signal.ssi_signo != SIGCHLD) {
      ending.was_asked_for = true;
      kill(plugin.pid, SIGTERM);
    }
  }
  return ending;
}

}  // namespace

StatusOr<int> Supervise(const char* program, char** arguments) {
  constexpr int kKilledBySignal = 128;
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int number : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&awaited, number);
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  const Descriptor signals(signalfd(-1, &awaited, SFD_CLOEXEC));
  if (!signals) return SystemError("watch the signals of", program);

  Relays relays;
  CrashLimit limit;
  std::string last_crash;
  for (;;) {
    ASSIGN_OR_RETURN(const PluginProcess plugin,
                     Spawn(program, arguments,
                           {fmt::format("{}={}", kRelayedSocketsVariable, relays.PassOn()),
                            fmt::format("{}={}", kLastCrashVariable, last_crash)}));
    const Ending ending = ServeUntilItEnds(plugin, signals, relays);
    if (WIFEXITED(ending.status)) return WEXITSTATUS(ending.status);
    const int signal = WTERMSIG(ending.status);
    last_crash = fmt::format("signal {}", signal);
    const bool restarts = !ending.was_asked_for && limit.AllowsRestartAt(Clock::now());
    log::Warning("the plugin has died of {}{}", last_crash, restarts ? "; starting it again" : "");
    if (!restarts) return kKilledBySignal + signal;
  }
}

}  // namespace amvgpu
