// The events that ROCm SMI listens for. Each subscription is a socket: its client writes a mask of
// the events that it wants, and reads a line for each.
#include <fmt/format.h>
#include <linux/kfd_ioctl.h>
#include <sys/socket.h>

#include <array>

#include "sim/driver/kfd.h"

namespace amvgpu::sim {

int SubscribeToSmiEvents(Machine& machine, Process& process, const Request& request) {
  auto& arguments = request.As<kfd_ioctl_smi_events_args>();
  const Gpu* const gpu = machine.FindById(arguments.gpuid);
  if (gpu == nullptr) return -EINVAL;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return -errno;
  process.subscriptions.push_back({gpu->card, Fd(ends[0])});
  const int given = request.caller.Give(Fd(ends[1]).get(), /*close_on_exec=*/false);
  arguments.anon_fd = given;
  return std::min(given, 0);
}

void SendSmiEvent(Process& process, const Card& card, int event, const std::string& text) {
  for (Subscription& subscription : process.subscriptions) {
    if (subscription.card != &card) continue;
    while (read(subscription.socket.get(), &subscription.mask, sizeof subscription.mask) > 0) {
    }
    const std::string line = fmt::format("{:x} {}\n", event, text);
    if ((subscription.mask & KFD_SMI_EVENT_MASK_FROM_INDEX(event)) != 0)
      send(subscription.socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  }
}

}  // namespace amvgpu::sim
