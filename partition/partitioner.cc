#include "partition/partitioner.h"

#include <fcntl.h>
#include <sys/file.h>

#include "api/names.h"
#include "api/partition_plan.h"
#include "base/collections.h"
#include "base/text.h"
#include "hardware/identity.h"
#include "hardware/kfd_usage.h"
#include "partition/blockers.h"
#include "partition/controls.h"
#include "partition/orders.h"

namespace amvgpu {
namespace {

using Phase = Progress::Phase;
using Tone = kube::Events::Tone;

constexpr const char* kNotYet = "waiting for the API server, or for another plugin to end";

Progress With(Progress progress, Phase phase, std::string message) {
  return {std::move(progress.wanted), phase, std::move(message)};
}

// The devices, and then each card under the id that it has when whole. That id has its serial
// number, which no mode changes.
std::vector<Device> NameableDevices(const std::vector<Gpu>& gpus) {
  std::vector<Device> devices;
  devices.reserve(2 * gpus.size());
  for (const Gpu& gpu : gpus)
    devices.push_back({.id = gpu.id, .mode = gpu.partition_mode, .address = gpu.address});
  for (const Gpu& gpu : gpus) {
    const std::optional<std::uint64_t> serial = ParseNumber<std::uint64_t>(gpu.serial, 16);
    if (serial && gpu.partition == 0)
      devices.push_back({.id = SmiId(*serial, gpu.device_id), .address = gpu.address});
  }
  return devices;
}

void Announce(kube::Events& events, const std::string& address, const Progress& before,
              const Progress& now) {
  const bool was_under_way = before.wanted == now.wanted && before.phase >= Phase::kDraining &&
                             before.phase <= Phase::kBusy;
  const std::string start = fmt::format("GPU {} to {}", address, now.wanted.Text());
  const std::string text = fmt::format("{}: {}", start, now.message);
  if (now.phase == Phase::kDraining && !was_under_way)
    events.TellNode(Tone::kNormal, "GPUPartitionStarted",
                    "changing " + start + "; it takes no new pods");
  if (now.phase == Phase::kApplied && was_under_way)
    events.TellNode(Tone::kNormal, "GPUPartitioned", "changed " + start);
  if (now.phase == Phase::kBusy && now.message != kNotYet)
    events.WarnNode("GPUPartitionBlocked", text);
  if (now.phase == Phase::kNeedsReload) events.WarnNode("GPUDriverReloadNeeded", text);
  if (now.phase == Phase::kRefused) events.WarnNode("GPUPartitionRefused", text);
  if (now.phase == Phase::kFailed) events.WarnNode("GPUPartitionFailed", text);
}

}  // namespace

Partitioner::Partitioner(const PartitionContext& context)
    : context_(context), orders_(LoadOrders(context.orders_file)) {
  ReadCards();
  Plan();
  Publish();
  subscriptions_ = context.host.Subscribe([this] { worker_.Wake(); });
  worker_.Start([this](const std::stop_token& stop) { return Pass(stop); });
}

PartitionReport Partitioner::report() const {
  const MutexLock lock(mutex_);
  return report_;
}

Duration Partitioner::Pass(const std::stop_token& stop) {
  RenewOrders();
  const bool all_read = ReadCards();
  const std::vector<Progress> plan = Plan();
  bool awaits_reload = false;
  bool has_more = !all_read || !overrides_.awaited.empty();
  for (size_t i = 0; i < plan.size() && !stop.stop_requested(); ++i) {
    const std::string& address = draft_.boards[i].address;
    const Progress progress = Advance(address, plan[i]);
    Show(address, progress);
    awaits_reload = awaits_reload || progress.phase == Phase::kNeedsReload;
    has_more = has_more || (plan[i].phase == Phase::kNeedsReload && progress.phase == Phase::kBusy);
  }
  // Or the module could not be unloaded. Until the node is drained, its pods need the listener.
  overrides_.free_driver =
      awaits_reload &&
      context_.host.Users(/*ask_api_server=*/false).value_or(std::vector<CardUser>()).empty();
  context_.host.Override(overrides_);
  Publish();
  return has_more ? Duration(500) : std::chrono::seconds(awaits_reload ? 5 : 60);
}

void Partitioner::RenewOrders() {
  const std::optional<ClusterNode> node = context_.host.Node();
  if (!node) return;
  const StringMap orders = PartitionOrders(node->annotations);
  if (std::exchange(orders_, orders) == orders && orders_are_saved_) return;
  const Status saved = SaveOrders(context_.orders_file, orders_);
  orders_are_saved_ = saved.ok();
  save_problem_.Report(Message(saved));
}

// A card that is resetting keeps the modes that it had. Returns whether all could be read.
bool Partitioner::ReadCards() {
  std::vector<PhysicalCard> boards;
  bool all_read = true;
  for (const Gpu& gpu : context_.host.Gpus()) {
    PhysicalCard* board = FindBy(boards, &PhysicalCard::address, gpu.address);
    if (board == nullptr) {
      const StatusOr<PartitionModes> modes =
          Controls(context_.hardware.sysfs_root, gpu.address).Read();
      const PhysicalCard* const known = FindBy(draft_.boards, &PhysicalCard::address, gpu.address);
      all_read = all_read && modes.ok();
      board = &boards.emplace_back(PhysicalCard{
          gpu.address, modes.value_or(known == nullptr ? PartitionModes() : known->modes),
          gpu.is_virtual_function});
    }
    board->excluded = board->excluded || context_.host.IsExcluded(gpu);
  }
  draft_.boards = std::move(boards);
  std::erase_if(draft_.progress, [&](const auto& entry) {
    return FindBy(draft_.boards, &PhysicalCard::address, entry.first) == nullptr;
  });
  return all_read;
}

StatusOr<Declarations> Partitioner::Declared() {
  ASSIGN_OR_RETURN(Declarations declarations, ReadDeclarations(orders_));
  const PartitionOptions& options = context_.options;
  if (const Declaration* const own = Find(options.by_node, context_.node_name))
    declarations.push_back(*own);
  const std::vector<Device> devices = NameableDevices(context_.host.Gpus());
  // Skipping an id of this node could leave its card to a weaker declaration.
  const UnknownIds unknown = devices.empty() ? UnknownIds::kSkip : UnknownIds::kRefuse;
  for (Declaration& declaration : declarations) {
    ASSIGN_OR_RETURN(declaration, ResolveIds(declaration, devices, unknown));
  }
  if (!draft_.boards.empty()) draft_.problem = Message(CheckAddresses(declarations, draft_.boards));
  // Its cards may be other nodes'.
  ASSIGN_OR_RETURN(declarations.emplace_back(),
                   ResolveIds(options.for_all_nodes, devices, UnknownIds::kSkip));
  return declarations;
}

// Also withholds the cards that must change.
std::vector<Progress> Partitioner::Plan() {
  draft_.problem.clear();
  const StatusOr<Declarations> declarations = Declared();
  const StatusOr<Sharing> sharing = ParseSharing(ValueOf(orders_, names::kOperatingMode));
  if (!sharing.ok()) draft_.problem = Message(WithContext(sharing.status(), names::kOperatingMode));
  if (!declarations.ok())
    draft_.problem = Message(declarations.status()) + "; no card is switched until it is fixed";
  std::vector<Progress> plan = PlanPartitions(draft_.boards, declarations.value_or(Declarations()));

  overrides_.sharing = sharing.value_or(Sharing::kDefault);
  overrides_.cordoned = SplitList(ValueOf(orders_, names::kCordonedCards));
  overrides_.awaited.clear();
  for (size_t i = 0; i < plan.size(); ++i) {
    const std::string& address = draft_.boards[i].address;
    const bool has_work = plan[i].phase == Phase::kDraining || plan[i].phase == Phase::kNeedsReload;
    if (!has_work || attempts_[address].wanted != plan[i].wanted) attempts_.erase(address);
    if (!has_work) continue;
    Attempt& attempt = attempts_[address];
    attempt.wanted = plan[i].wanted;
    if (plan[i].phase == Phase::kDraining && attempt.failure.empty())
      overrides_.awaited[address] = plan[i].wanted.compute;
  }
  std::erase_if(attempts_, [&](const auto& entry) {
    return FindBy(draft_.boards, &PhysicalCard::address, entry.first) == nullptr;
  });
  context_.host.Override(overrides_);
  return plan;
}

// The stored orders may be stale, and in an upgrade two instances may want different modes.
bool Partitioner::MayWrite() {
  if (!context_.host.IsServing()) return false;  // a rival would go on offering the card
  if (context_.host.HasApiServer() && !context_.host.Node()) return false;
  if (!lock_ && MakeFolders(FolderOf(context_.lock_file)).ok())
    lock_ = Descriptor(open(context_.lock_file.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  return !lock_ || flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
}

Progress Partitioner::Advance(const std::string& address, Progress planned) {
  Attempt* const attempt = Find(attempts_, address);
  if (attempt == nullptr) return planned;
  if (!attempt->failure.empty()) return With(planned, Phase::kFailed, attempt->failure);
  if (planned.phase == Phase::kNeedsReload) return RequestMemory(address, planned);
  if (!MayWrite()) return With(planned, Phase::kDraining, kNotYet);

  if (!attempt->drain) {
    // Before any pod is evicted in vain.
    attempt->failure = Message(Controls(context_.hardware.sysfs_root, address).CheckWritable());
    if (!attempt->failure.empty()) {
      worker_.Wake();  // the next pass offers the card again
      return With(planned, Phase::kFailed, attempt->failure);
    }
    attempt->drain.emplace(context_, address, planned.wanted.compute);
  }
  if (std::string waiting = attempt->drain->Advance(); !waiting.empty())
    return With(planned, Phase::kDraining, std::move(waiting));
  const std::vector<int> processes = ListKfdProcesses(context_.hardware.sysfs_root);
  const bool one_has_gone =
      FindIf(attempt->blockers, [&](int pid) { return !Contains(processes, pid); }) != nullptr;
  if (!one_has_gone && Clock::now() < attempt->next_write)
    return With(planned, Phase::kBusy, attempt->busy);
  // A pod that is bound after the last look must not start on a card that is about to change.
  const std::shared_ptr<void> barrier = context_.host.Bar(address);
  if (!attempt->drain->IsSurelyEmpty())
    return With(planned, Phase::kDraining,
                "waiting for the API server to confirm that the card is empty");
  return Switch(address, planned);
}

Progress Partitioner::RequestMemory(const std::string& address, Progress planned) {
  Attempt& attempt = attempts_.at(address);
  if (attempt.memory_is_requested) return planned;
  if (!MayWrite()) return With(planned, Phase::kBusy, kNotYet);
  // The request covers all cards and cannot be withdrawn, so the plan must have seen them all.
  for (const std::string& sibling : Controls(context_.hardware.sysfs_root, address).Siblings()) {
    const PhysicalCard* const board = FindBy(draft_.boards, &PhysicalCard::address, sibling);
    if (board == nullptr || board->modes.current.memory.empty())
      return With(planned, Phase::kBusy, fmt::format("waiting for the driver to list {}", sibling));
  }
  const Status status =
      Controls(context_.hardware.sysfs_root, address).RequestMemoryMode(planned.wanted.memory);
  if (status.code() == StatusCode::kUnavailable)
    return With(planned, Phase::kBusy, "the card is resetting");
  attempt.memory_is_requested = status.ok();
  attempt.failure = Message(status);
  return status.ok() ? planned : With(planned, Phase::kFailed, attempt.failure);
}

Progress Partitioner::Switch(const std::string& address, const Progress& planned) {
  Attempt& attempt = attempts_.at(address);
  if (attempt.busy.empty()) Show(address, With(planned, Phase::kSwitching, ""));
  overrides_.free_driver = true;
  overrides_.switching = address;
  context_.host.Override(overrides_);
  const Status status =
      Controls(context_.hardware.sysfs_root, address).SetComputeMode(planned.wanted.compute);
  overrides_.switching.clear();
  context_.host.Override(overrides_);
  worker_.Wake();  // the next pass reads the outcome
  if (status.ok()) return With(planned, Phase::kSwitching, "");

  attempt.blockers.clear();
  if (status.code() == StatusCode::kUnavailable) {
    attempt.busy = "the card is resetting";
    attempt.next_write = After(std::chrono::seconds(5));
  } else if (status.code() == StatusCode::kResourceExhausted) {
    const std::vector<Blocker> blockers = ListBlockers(context_.hardware, context_.host);
    for (const Blocker& blocker : blockers) attempt.blockers.push_back(blocker.process.pid);
    attempt.busy = ExplainBusy(
        blockers, context_.host.Users(/*ask_api_server=*/false).value_or(std::vector<CardUser>()));
    attempt.next_write = After(std::chrono::seconds(blockers.empty() ? 5 : 30));
  } else {
    attempt.failure =
        Message(status) +
        "; the card serves on as it is. To try again, remove the declaration and add it anew";
    return With(planned, Phase::kFailed, attempt.failure);
  }
  return With(planned, Phase::kBusy, attempt.busy);
}

void Partitioner::Show(const std::string& address, const Progress& progress) {
  const Progress before = std::exchange(draft_.progress[address], progress);
  if (before == progress) return;
  Announce(context_.events, address, before, progress);
  if (progress.phase == Phase::kSwitching) Publish();  // the write can take long
}

void Partitioner::Publish() {
  MutexLock lock(mutex_);
  const PartitionReport before = std::exchange(report_, draft_);
  lock.unlock();
  if (!draft_.problem.empty() && draft_.problem != before.problem)
    context_.events.WarnNode("GPUPartitionRefused", draft_.problem);
  if (before != draft_) changed_.Notify();
}

}  // namespace amvgpu
