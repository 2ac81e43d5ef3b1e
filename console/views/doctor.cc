#include "console/views/doctor.h"

#include <set>

#include "api/names.h"
#include "api/node_lock.h"
#include "api/versions.h"
#include "base/collections.h"
#include "base/release.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

using Result = Finding::Result;

const char* HowToLeave(const std::string& rival) {
  if (Mentions(rival, "dra-driver"))
    return "drain the node's GPU pods, and then remove that driver";
  return Mentions(rival, "amd-device-plugin")
             ? "install amvgpu without Helm's --wait, and then remove that DaemonSet. Running pods "
               "stay; only exclusive mode needs a drain first"
             : "install amvgpu without Helm's --wait, and then remove that DaemonSet. Running pods "
               "stay";
}

class DoctorChecks {
 public:
  DoctorChecks(const ClusterView& cluster, const DoctorInputs& inputs)
      : cluster_view_(cluster),
        inputs_(inputs),
        plugins_(OwnPods(cluster, "plugin")),
        coordinators_(OwnPods(cluster, "coordinator")) {
    for (const auto& [name, node] : cluster.nodes) {
      if (Concerns(name)) nodes_.push_back(&node);
    }
  }

  Findings Run() && {
    CheckKubernetes();
    if (!cluster_view_.sees_all()) {
      Add(Result::kSkipped, "nodes", "your rights do not show the nodes and amvgpu's own pods",
          "ask an administrator to run this");
      CheckWebhook();
      return std::move(findings_);
    }
    Check("rivals", "no other AMD device plugin or DRA driver runs", &DoctorChecks::CheckRivals);
    Check("lock", "no node has a stale HAMi lock", &DoctorChecks::CheckLocks);
    CheckHelmHooks();
    CheckPrivileges();
    if (plugins_.empty() && coordinators_.empty()) {
      if (Mentions(Message(inputs_.trial_scheduler.status()), "amvgpu.io")) {
        Add(Result::kProblem, "install", "amvgpu is installed, but has no pods",
            "see the events of its namespace, which must allow privileged pods "
            "(podSecurity.labelNamespace) and critical priority classes");
        CheckWebhook();
      } else {
        Add(Result::kSkipped, "install", "amvgpu is not installed",
            "docs/install.md has the steps");
      }
      return std::move(findings_);
    }
    Check("plugin", "every GPU node has a plugin that is ready", &DoctorChecks::CheckPlugins);
    CheckStateFolders();
    Check("release", "chart, image and this tool are of one release", &DoctorChecks::CheckReleases);
    if (SomeNodeHasGpus()) {
      Check("driver", "the driver lists GPUs, and their device nodes exist",
            &DoctorChecks::CheckDrivers);
      Check("cards", "every card is healthy, and in its declared mode", &DoctorChecks::CheckCards);
      Check("drain", "no pod is left from a mode that kubelet cannot count",
            &DoctorChecks::CheckLeftovers);
      Check("dmem", "the kernel's dmem cgroup enforces every memory limit",
            &DoctorChecks::CheckDmem);
      Check("groups", "non-root pods need no extra group", &DoctorChecks::CheckGroups);
    } else {
      CheckDrivers();
    }
    if (!coordinators_.empty() || HasMode("coordinator")) {
      Check("coordinator", "all replicas are ready", &DoctorChecks::CheckCoordinators);
      Check("skew", "kube-scheduler suits the API server's version", &DoctorChecks::CheckSkew);
      CheckWebhook();
      if (SettingsOf(cluster_view_).delivery == Delivery::kDra)
        Check("dra", "every GPU node can deliver through DRA", &DoctorChecks::CheckDra);
      NotePodsByClaim();
      Check("stranded", "no GPU pod waits for another scheduler", &DoctorChecks::CheckStranded);
    }
    return std::move(findings_);
  }

 private:
  bool Concerns(const std::string& node) const {
    return inputs_.node.empty() || inputs_.node == node;
  }

  bool SomeNodeHasGpus() const {
    return FindIf(nodes_, [](const NodeView* it) {
             return it->status && !it->status->cards.empty();
           }) != nullptr;
  }

  bool HasMode(std::string_view mode) const {
    return FindIf(nodes_, [&](const NodeView* it) {
             return it->status && it->status->mode == mode;
           }) != nullptr;
  }

  void Add(Result result, const char* check, std::string message, std::string fix = "",
           const std::string& node = "") {
    findings_.push_back({result, check, std::move(message), std::move(fix)});
    if (!node.empty()) findings_.back().nodes = {node};
  }

  void Check(const char* check, const char* if_sound, void (DoctorChecks::*run)()) {
    const size_t before = findings_.size();
    (this->*run)();
    if (findings_.size() == before) Add(Result::kOk, check, if_sound);
  }

  void CheckKubernetes() {
    constexpr int kOldestMinor = 30;
    const std::optional<KubeVersion> version = ParseKubeVersion(inputs_.server_version);
    const bool is_old = version && version->minor < kOldestMinor;
    Add(is_old ? Result::kProblem : Result::kOk, "kubernetes",
        "the cluster runs " + inputs_.server_version, is_old ? "upgrade it to 1.30 or later" : "");
  }

  void CheckRivals() {
    for (const auto& [name, pod] : cluster_view_.pods) {
      if (pod.rival.empty() || pod.finished() || !Concerns(pod.node)) continue;
      Add(Result::kProblem, "rivals",
          fmt::format("DaemonSet {}/{} runs {}; amvgpu offers no GPU beside it", name.ns,
                      pod.owner.owner.name, pod.rival),
          HowToLeave(pod.rival), pod.node);
    }
    for (const NodeView* node : nodes_) {
      if (node->status && node->status->has_rival())
        Add(Result::kProblem, "rivals", node->status->problem.message,
            "remove it; the plugin then serves within seconds", node->name);
    }
    if (inputs_.dra_class == DoctorInputs::DraClass::kForeign)
      Add(Result::kWarning, "rivals",
          "the DeviceClass gpu.amd.com exists, so AMD's DRA driver may hand out the same cards",
          "keep that driver and amvgpu on different nodes");
  }

  // Helm itself says only that it has timed out.
  void CheckHelmHooks() {
    for (const auto& [name, pod] : cluster_view_.pods) {
      const std::string why = pod.troubles.empty()
                                  ? pod.scheduler_says
                                  : pod.troubles[0].reason + ": " + pod.troubles[0].message;
      if (!Contains(std::array{"pod-security", "cleanup", "removal-check"}, pod.component) ||
          pod.finished() || why.empty())
        continue;
      Add(Result::kProblem, "install",
          fmt::format("Helm's hook {} does not run: {}", name.Text(), why),
          fmt::format("check dp.image and cleanup.tolerations, and remove its Job with: kubectl "
                      "delete job -n {} {}",
                      name.ns, pod.owner.owner.name));
    }
  }

  void CheckLocks() {
    constexpr std::int64_t kLockSeconds = 300;  // after which HAMi itself gives it up
    for (const NodeView* node : nodes_) {
      const std::string* const text = Find(node->annotations, names::kNodeLock);
      if (text == nullptr) continue;
      const StatusOr<NodeLock> lock = ParseNodeLock(*text);
      const bool is_live = lock.ok() && cluster_view_.now / 1000 - lock->unix_time < kLockSeconds &&
                           (lock->holder.name.empty() || cluster_view_.pods.contains(lock->holder));
      if (!is_live)
        Add(Result::kWarning, "lock",
            fmt::format("{} is stale, and can hold up HAMi's scheduler: {}", names::kNodeLock,
                        Quote(*text)),
            fmt::format("kubectl annotate node {} {}-", node->name, names::kNodeLock), node->name);
    }
  }

  void CheckPlugins() {
    for (const NodeView* node : nodes_) {
      const auto ready_here = [&](const PodView* it) {
        return it->node == node->name && it->ready;
      };
      // In a rolling upgrade, the new pod may crash beside an old one that is ready.
      const auto is_here = [&](const PodView* it) { return it->node == node->name; };
      const auto fails_here = [&](const PodView* it) {
        return is_here(it) && !it->troubles.empty();
      };
      const PodView* const* const failing = FindIf(plugins_, fails_here);
      const PodView* const* const plugin = failing != nullptr ? failing : FindIf(plugins_, is_here);
      if (!node->validation_error.empty())
        Add(Result::kProblem, "plugin",
            fmt::format("{} cannot be read: {}", names::kRegistration, node->validation_error),
            "remove the annotation; the plugin writes it again", node->name);
      if (plugin == nullptr && !node->offer.devices.empty())
        Add(Result::kProblem, "plugin", "the node has registered GPUs, but no plugin pod",
            "check the chart's dp.nodeSelector, node_selector and tolerations", node->name);
      if (plugin == nullptr || (failing == nullptr && FindIf(plugins_, ready_here) != nullptr))
        continue;
      const std::vector<PodView::Trouble>& troubles = (*plugin)->troubles;
      if (troubles.empty() && node->status && !node->status->problem.message.empty())
        continue;  // another check's
      Add(Result::kProblem, "plugin",
          troubles.empty() ? "the plugin is not ready"
                           : fmt::format("the plugin does not run: {}: {}", troubles[0].reason,
                                         troubles[0].message),
          fmt::format("kubectl describe pod -n {0} {1}, and kubectl logs -n {0} {1}",
                      (*plugin)->name.ns, (*plugin)->name.name),
          node->name);
    }
    if (plugins_.empty())
      Add(Result::kProblem, "plugin", "no plugin pod exists",
          "check the chart's node_selector, and that the namespace allows privileged pods");
  }

  void CheckStateFolders() {
    for (const NodeView* node : nodes_) {
      if (node->status && node->status->problem.reason == NodeProblem::Reason::kStateFolder)
        Add(Result::kProblem, "state",
            "the plugin cannot write its state folder, so the node offers no GPU: " +
                node->status->problem.message,
            "free some space on the disk of dp.stateDir, or mount it writable again; the plugin "
            "then serves by itself",
            node->name);
    }
  }

  void CheckDra() {
    if (inputs_.dra_class == DoctorInputs::DraClass::kMissing)
      Add(Result::kProblem, "dra",
          fmt::format("delivery is dra, but the DeviceClass {} does not exist", names::kDriver),
          "upgrade the release so that the chart creates it. It needs Kubernetes 1.34 or later");
    for (const NodeView* node : nodes_) {
      if (node->status && !node->offer.devices.empty() && !node->status->serves_claims)
        Add(Result::kProblem, "dra",
            "the node cannot deliver GPUs through DRA, so it gets no new GPU pod: " +
                WhyNoClaims(*node->status),
            "remove that cause, or set delivery=device-plugin", node->name);
    }
  }

  // Pods keep their delivery when the setting changes, so this holds under both.
  void NotePodsByClaim() {
    const auto count = std::ranges::count_if(cluster_view_.pods, [&](const auto& entry) {
      const PodView& pod = entry.second;
      return !pod.node.empty() && Concerns(pod.node) && !pod.finished() && IsByClaim(pod);
    });
    if (count > 0)
      Add(Result::kOk, "claims",
          fmt::format("{} GPUs through DRA; such pods must end before amvgpu is uninstalled",
                      count == 1 ? "1 pod has" : fmt::format("{} pods have", count)));
  }

  void CheckReleases() {
    std::set<std::string> releases;
    for (const PodView* plugin : plugins_) {
      const NodeView* const node = Find(cluster_view_.nodes, plugin->node);
      if (node == nullptr || !node->status || !Concerns(node->name)) continue;
      releases.insert(node->status->release);
      if (plugin->chart_release != node->status->release)
        Add(Result::kProblem, "release",
            fmt::format("the chart is {}, but the image is {}", Quote(plugin->chart_release),
                        Quote(node->status->release)),
            "upgrade both together; an empty dp.image.tag follows the chart", node->name);
    }
    if (releases.size() == 1 && !releases.contains(Release()))
      Add(Result::kWarning, "release",
          fmt::format("the cluster runs {}, and this tool is {}", *releases.begin(), Release()),
          "use the tool of the cluster's release");
  }

  void CheckDrivers() {
    const bool none_has_gpus = !SomeNodeHasGpus();
    for (const NodeView* node : nodes_) {
      if (!node->status) continue;
      const NodeStatus& status = *node->status;
      const bool gpus_are_expected = none_has_gpus || !node->offer.devices.empty();
      using Reason = NodeProblem::Reason;
      const auto& [reason, message] = status.problem;
      if (reason == Reason::kNoGpu) {
        if (gpus_are_expected)
          Add(Result::kProblem, "driver", message,
              "check with lspci -d 1002: that a card is there, and that no other driver has it",
              node->name);
      } else if (reason != Reason::kNone && reason != Reason::kRival &&
                 reason != Reason::kStateFolder) {
        // 0.2.0 cannot tell a node without GPUs from one without a driver.
        Add(gpus_are_expected || reason == Reason::kNoDriver ? Result::kProblem : Result::kWarning,
            "driver", message,
            reason == Reason::kAllExcluded ? "check dp.excludeGPUs" : "load the amdgpu driver",
            node->name);
      } else if (!status.cards.empty() && !status.has_kfd_node) {
        Add(Result::kProblem, "driver", "/dev/kfd does not exist",
            "use a kernel with CONFIG_HSA_AMD, and check that udev runs", node->name);
      }
    }
  }

  void CheckCards() {
    for (const NodeView* node : nodes_) {
      if (!node->status) continue;
      if (!node->status->partition_problem.empty())
        Add(Result::kWarning, "cards", node->status->partition_problem,
            "declare the modes again with kubectl amvgpu partition", node->name);
      for (const auto& [board, health, progress, missing_partitions] : node->status->cards) {
        const auto add = [&, &address = board.address](Result result, const std::string& message,
                                                       std::string fix) {
          Add(result, "cards", fmt::format("{}: {}", address, message), std::move(fix), node->name);
        };
        if (!health.fault.empty())
          add(Result::kProblem, health.fault,
              health.lasting
                  ? fmt::format("have it checked, then: kubectl amvgpu clear-fault {} {}",
                                node->name, board.address)
                  : "see the node's kernel log; the card serves again once the fault has passed");
        if (!health.warning.empty())
          add(Result::kWarning, health.warning, "plan a reset of the card");
        if (progress.phase > Progress::Phase::kApplied)
          add(Result::kWarning,
              fmt::format("not {} yet: {}", progress.wanted.Text(), progress.message),
              "see docs/partitions.md");
        if (missing_partitions > 0)
          add(Result::kWarning,
              fmt::format("the driver does not list {} of its partitions", missing_partitions),
              "see docs/partitions.md");
      }
    }
  }

  void CheckLeftovers() {
    for (const auto& [name, pod] : cluster_view_.pods) {
      const NodeView* const node = pod.allocations.empty() || !Concerns(pod.node)
                                       ? nullptr
                                       : Find(cluster_view_.nodes, pod.node);
      if (node != nullptr && node->status && node->status->mode == "exclusive")
        Add(Result::kProblem, "drain",
            "pods from a slicing mode still hold cards, which kubelet now hands out again",
            "drain the node's GPU pods", pod.node);
    }
  }

  void CheckDmem() {
    for (const NodeView* node : nodes_) {
      if (node->status && !node->status->cards.empty() && !node->status->no_dmem.empty())
        Add(Result::kWarning, "dmem",
            "only the preloaded library and the usage watch enforce memory limits, not the "
            "kernel: " +
                node->status->no_dmem,
            "for a cap in the kernel, use Linux 6.15 or later with cgroup v2 and "
            "CONFIG_CGROUP_DMEM, "
            "which Debian's kernels lack, and leave dp.dmemBackend on",
            node->name);
    }
  }

  void CheckGroups() {
    for (const NodeView* node : nodes_) {
      if (!node->status || node->status->groups.empty()) continue;
      std::vector<std::string> groups;
      for (const std::int64_t group : node->status->groups) groups.push_back(std::to_string(group));
      Add(Result::kWarning, "groups",
          "a pod that runs as non-root cannot open the GPU without the render group",
          fmt::format("give such pods securityContext.supplementalGroups: [{}]",
                      Join(groups, ", ")),
          node->name);
    }
  }

  void CheckCoordinators() {
    const bool one_is_ready =
        FindIf(coordinators_, [](const PodView* it) { return it->ready; }) != nullptr;
    if (coordinators_.empty())
      Add(Result::kProblem, "coordinator", "it has no pod",
          "find its Deployment with `kubectl get deploy -A -l app.kubernetes.io/name=amvgpu`, "
          "scale that up, and read its events");
    for (const PodView* pod : coordinators_) {
      if (pod->ready) continue;
      const std::string& why =
          pod->troubles.empty() ? pod->scheduler_says : pod->troubles[0].reason;
      Add(one_is_ready ? Result::kWarning : Result::kProblem, "coordinator",
          fmt::format("{} is not ready{}", pod->name.name, why.empty() ? "" : ": " + why),
          fmt::format("kubectl {} -n {} {}", pod->node.empty() ? "amvgpu explain" : "describe pod",
                      pod->name.ns, pod->name.name));
    }
  }

  void CheckSkew() {
    for (const PodView* pod : coordinators_) {
      const Skew skew = SkewBetween(pod->scheduler_image, inputs_.server_version);
      if (skew.kind != Skew::Kind::kNone)
        Add(skew.kind == Skew::Kind::kAtLimit ? Result::kWarning : Result::kProblem, "skew",
            skew.description, skew.Fix());
    }
  }

  void CheckPrivileges() {
    const std::vector<std::string>& projects = inputs_.privileged_projects;
    if (projects.empty()) return;
    Add(Result::kWarning, "privileges",
        fmt::format("members may run privileged pods, which can open any card past all limits, in "
                    "project{} {}",
                    projects.size() == 1 ? "" : "s", Join(projects, ", ")),
        fmt::format("enforce Pod Security there: kubectl label --overwrite namespace {} "
                    "pod-security.kubernetes.io/enforce=baseline",
                    Join(projects, " ")));
  }

  // The webhook changes only new pods, so these are from before it was installed.
  void CheckStranded() {
    const Settings settings = SettingsOf(cluster_view_);
    std::map<std::string, std::vector<std::string>> by_scheduler;
    for (const auto& [name, pod] : cluster_view_.pods) {
      if (IsStranded(pod, settings)) by_scheduler[pod.scheduler].push_back(name.Text());
    }
    for (const auto& [scheduler, pods] : by_scheduler) {
      Add(Result::kWarning, "stranded",
          fmt::format("GPU pods wait for {}, which does not book their cards: {}{}", scheduler,
                      pods.front(),
                      pods.size() == 1 ? "" : fmt::format(" and {} more", pods.size() - 1)),
          "delete them, and create them again if no controller does. In a namespace that opts out "
          "of the webhook, give them our schedulerName");
    }
  }

  // Offers to free the namespace that was asked about, else those whose Project is gone, else one.
  void ExplainQuotaWebhook(const QuotaWebhook& webhook) {
    std::vector<std::string> chosen = webhook.namespaces;
    const bool was_asked_about = Contains(chosen, inputs_.ns);
    std::erase_if(chosen, [&](const std::string& ns) {
      return was_asked_about ? ns != inputs_.ns : cluster_view_.projects.contains(ns);
    });
    const std::string& ns = chosen.empty() ? webhook.namespaces.front() : chosen.front();
    const size_t others = webhook.namespaces.size() - 1;
    Add(Result::kProblem, "quotas",
        fmt::format("the webhook {} refuses every new pod, with or without GPUs, in namespace {}{}",
                    names::kQuotaWebhook, ns,
                    others == 0 ? "" : fmt::format(" and {} more (choose one with -n)", others)),
        fmt::format("{}free the namespace with: {}",
                    coordinators_.empty() ? "until a coordinator is back, "
                                          : "if no coordinator can be made to answer, scale them "
                                            "to 0 so that none undoes this, and ",
                    CommandToFree(webhook, ns)));
  }

  void CheckWebhook() {
    const StatusOr<std::string>& scheduler = inputs_.trial_scheduler;
    const std::string error = Message(scheduler.status());
    if (Mentions(error, "failed calling webhook") && Mentions(error, "amvgpu.io")) {
      Add(Result::kProblem, "webhook",
          fmt::format("the API server cannot reach {}, so GPU pods are refused: {}",
                      names::kPodWebhook, error),
          "get a coordinator ready, and let the control plane reach its pods on the webhook's port "
          "(9443, or see coordinator.hostNetwork)");
      if (inputs_.quota_webhook) ExplainQuotaWebhook(*inputs_.quota_webhook);
    } else if (Mentions(error, "amvgpu's webhook has not seen")) {
      Add(Result::kProblem, "webhook", "a dry run of a GPU pod missed the webhook: " + error,
          "check that the MutatingWebhookConfiguration exists, and selects the namespace");
    } else if (!scheduler.ok()) {
      Add(Result::kSkipped, "webhook", "a dry run of a GPU pod was refused: " + error,
          "with -n, name a namespace where you may create pods");
    } else if (*scheduler == "default-scheduler") {
      Add(cluster_view_.sees_all() ? Result::kProblem : Result::kSkipped, "webhook",
          "a dry run of a GPU pod was left to the default scheduler",
          "check that the MutatingWebhookConfiguration exists, and that the namespace lacks the "
          "label hami.io/webhook=ignore");
    } else {
      Add(Result::kOk, "webhook", "a dry run of a GPU pod went to scheduler " + *scheduler);
    }
  }

  const ClusterView& cluster_view_;
  const DoctorInputs& inputs_;
  const std::vector<const PodView*> plugins_;
  const std::vector<const PodView*> coordinators_;
  std::vector<const NodeView*> nodes_;
  Findings findings_;
};

}  // namespace

Findings Diagnose(const ClusterView& cluster, const DoctorInputs& inputs) {
  return DoctorChecks(cluster, inputs).Run();
}

json::value DoctorView(const Findings& findings) {
  constexpr std::array kResults = {"Ok", "Skipped", "Warning", "Problem"};
  json::array checks;
  std::map<std::tuple<std::string, std::string, std::string>, size_t> positions;
  for (const Finding& finding : findings) {
    const auto [entry, is_new] =
        positions.try_emplace({finding.check, finding.message, finding.fix}, checks.size());
    if (is_new)
      checks.push_back(json::object{{"check", finding.check},
                                    {"result", kResults.at(static_cast<size_t>(finding.result))},
                                    {"message", finding.message},
                                    {"fix", finding.fix},
                                    {"nodes", json::array()}});
    for (const auto& [key, value] : finding.details) checks[entry->second].as_object()[key] = value;
    json::array& nodes = checks[entry->second].at("nodes").as_array();
    for (const std::string& node : finding.nodes) {
      if (!Contains(nodes, json::value(node))) nodes.emplace_back(node);
    }
  }
  return json::object{{"release", Release()}, {"checks", std::move(checks)}};
}

}  // namespace amvgpu::console
