#include <algorithm>

#include "base/check.h"
#include "base/collections.h"
#include "scheduler/cache/cache.h"
#include "scheduler/cache/survey.h"

namespace amvgpu {

const Cache::WorkloadSet& Cache::AdmittedIn(const Queue& queue) const {
  static const WorkloadSet none;
  const auto* const found = Find(admitted_, &queue);
  return found == nullptr ? none : *found;
}

std::int64_t Cache::SucceededIn(const ObjectKey& gang) const {
  const std::int64_t* const count = Find(succeeded_, gang);
  return count == nullptr ? 0 : *count;
}

const Workload& Cache::Join(const PodInfo& pod, const ObjectKey& gang) {
  AMVGPU_CHECK(pod.workload == nullptr);
  const Workload* const* const known = Find(gangs_, gang);
  const Workload* workload = known == nullptr ? nullptr : *known;
  if (workload == nullptr) {
    auto made = std::make_unique<Workload>();
    made->waits_since = now_;
    workload = made.get();
    workloads_[workload] = std::move(made);
    if (!gang.kind.empty()) gangs_[gang] = workload;
  }
  Writable(*workload).pods.push_back(&pod);
  Writable(*workload).last_joined = now_;
  Recount(pod, [&](PodInfo& it) { it.workload = workload; });
  if (pod.node != nullptr) pod.node->lowest_rank.reset();
  return *workload;
}

void Cache::Leave(const PodInfo& pod) {
  Workload& workload = Writable(*pod.workload);
  ReleaseBackfill(workload);
  std::erase(workload.pods, &pod);
  Recount(pod, [](PodInfo& it) { it.workload = nullptr; });
  if (!workload.pods.empty()) return;
  SetIdleness(workload, Idleness::kBusy);
  if (workload.queue != nullptr) admitted_[workload.queue].erase(&workload);
  gangs_.erase(workload.assignment().gang);
  workloads_.erase(&workload);
}

void Cache::Assign(const PodInfo& pod, QueueAssignment assignment) {
  Workload& workload = Writable(*pod.workload);
  const bool changes_queue = workload.queue != assignment.queue;
  const bool changes_charges =
      changes_queue || workload.assignment().is_preemptible != assignment.is_preemptible;
  ReleaseBackfill(workload);
  if (changes_queue && workload.queue != nullptr) admitted_[workload.queue].erase(&workload);
  workload.queue = assignment.queue;
  workload.priority = pod.priority;
  workload.created = pod.created;
  workload.may_preempt =
      pod.may_preempt && !assignment.left_to_kueue && assignment.yields_until == 0;
  for (const PodInfo* member : workload.pods) {
    workload.priority = std::max<std::int64_t>(workload.priority, member->priority);
    workload.created = std::min(workload.created, member->created);
    NoteForReview(*member);
    if (member->node != nullptr) member->node->lowest_rank.reset();
  }
  if (assignment.priority) workload.priority = *assignment.priority;
  if (assignment.created != 0) workload.created.time = assignment.created;
  workload.assigned = Intern(std::move(assignment));
  if (!changes_charges) return;
  for (const PodInfo* member : workload.pods) Recount(*member, [](PodInfo& /*unchanged*/) {});
}

// Most workloads of a queue have the same assignment, so the last one is worth comparing with.
std::shared_ptr<const QueueAssignment> Cache::Intern(QueueAssignment assignment) {
  if (assignment == QueueAssignment()) return nullptr;
  if (!assignment.gang.kind.empty())
    return std::make_shared<QueueAssignment>(std::move(assignment));
  std::shared_ptr<const QueueAssignment>& last = last_assignments_[assignment.queue];
  if (last == nullptr || *last != assignment)
    last = std::make_shared<QueueAssignment>(std::move(assignment));
  return last;
}

void Cache::SetAdmitted(const Workload& workload, EventTime admitted) {
  Writable(workload).admitted = admitted;
  for (const PodInfo* pod : workload.pods) {
    if (pod->node != nullptr) pod->node->lowest_rank.reset();
  }
}

void Cache::NoteSuccess(const std::string& uid, const ObjectKey& gang) {
  if (gang_of_succeeded_.emplace(uid, gang).second) ++succeeded_[gang];
}

void Cache::ForgetSuccess(std::string_view uid) {
  const auto entry = gang_of_succeeded_.find(uid);
  if (entry == gang_of_succeeded_.end()) return;
  if (--succeeded_[entry->second] == 0) succeeded_.erase(entry->second);
  gang_of_succeeded_.erase(entry);
}

void Cache::ForgetOldBackoffs() {
  std::erase_if(backoffs_, [&](const auto& entry) { return now_ > entry.second.forgotten_at; });
}

void Cache::NoteContention(const Workload& preemptor, const Workload& victim) {
  if (!settings_.fair_sharing || IsLeaving(victim, now_)) return;
  contenders_[IdentityOf(preemptor)] = contenders_[IdentityOf(victim)] = now_;
}

bool Cache::HasContended(const Workload& workload) const {
  return !contenders_.empty() && contenders_.contains(IdentityOf(workload));
}

void Cache::ForgetEndedContenders() {
  // A pre-empted workload has no pods until its controller has replaced them.
  constexpr Time kBetweenSweeps = 600'000;
  if (contenders_.empty() || now_ < contenders_swept_ + kBetweenSweeps) return;
  for (const auto& [key, workload] : workloads_) {
    if (Time* const seen = Find(contenders_, IdentityOf(*workload))) *seen = now_;
  }
  std::erase_if(contenders_, [&](const auto& it) { return it.second < contenders_swept_; });
  contenders_swept_ = now_;
}

void Cache::ReserveBackfill(BackfillReservation reservation) {
  const Queue* const queue = reservation.workload->queue;
  backfill_.insert_or_assign(queue, std::move(reservation));
}

bool Cache::ReleaseBackfill(const Workload& workload) {
  const BackfillReservation* const reservation = Find(backfill_, workload.queue);
  return reservation != nullptr && reservation->workload == &workload &&
         backfill_.erase(workload.queue) > 0;
}

std::optional<CompiledProjects> Cache::ReviewQuotas() {
  const bool nodes_changed = std::exchange(nodes_changed_, false);
  const bool queues_changed = std::exchange(catalog_.queues_changed, false);
  if (!queues_changed && (!nodes_changed || !catalog_.HasQuotas())) return std::nullopt;
  capacity_ = SurveyCapacity(*this);
  AssignNodesToProjects();
  CompiledProjects specs = CompileProjects(catalog_, capacity_, settings_);
  if (!queues_changed && specs == quotas_.project_specs) return std::nullopt;
  return specs;
}

void Cache::BuildQuotaTree(CompiledProjects project_specs) {
  for (const auto& [uid, pod] : pods_) Writable(*pod).charges.clear();
  for (const auto& [key, workload] : workloads_) {
    Writable(*workload).queue = nullptr;
    if (workload->assigned != nullptr) Writable(*workload->assigned).queue = nullptr;
  }
  admitted_.clear();
  last_assignments_.clear();
  backfill_.clear();
  quota_usage_ = QuotaUsage();
  quotas_ = QuotaTree(catalog_, std::move(project_specs), settings_);
  project_of_gpu_account_.clear();
  unused_cards_ = 0;
  some_project_has_zones_ = false;
  for (const auto& [name, project] : quotas_.projects) {
    for (const Account& account : project->accounts) {
      if (account.is_gpu()) project_of_gpu_account_[&account] = project;
    }
    unused_cards_ += UnusedCardsOf(*project, quota_usage_);
    some_project_has_zones_ |= !project->zones.empty();
  }
}

void Cache::AssignNodesToProjects() {
  for (const auto& node : nodes_) {
    Writable(*node).project.clear();
    Writable(*node).descendants.clear();
    NoteChange(*node);
  }
  for (const auto& [name, project] : catalog_.projects) {
    if (project.nodes.empty() || GovernanceOf(name, catalog_, settings_) != Governance::kProject)
      continue;
    const std::set<std::string> descendants = DescendantsOf(name, catalog_.projects);
    for (const std::string& assigned : project.nodes) {
      const NodeInfo* const node = FindNode(assigned);
      if (node == nullptr) continue;
      Writable(*node).project = name;
      Writable(*node).descendants = descendants;
    }
  }
}

}  // namespace amvgpu
