// The resource, annotation and label names of the wire contract. docs/reference.md explains them.
#pragma once

#include <array>

namespace amvgpu::names {

inline constexpr const char* kGpu = "amd.com/gpu";
inline constexpr const char* kGpuMemory = "amd.com/gpumem";
inline constexpr const char* kGpuMemoryPercent = "amd.com/gpumem-percentage";
inline constexpr const char* kGpuCores = "amd.com/gpucores";

inline constexpr std::array kSizes = {kGpuMemory, kGpuMemoryPercent, kGpuCores};

// Limits that the webhook writes, and that no node has. The first stands in for kGpu where a claim
// delivers the devices, so that kubelet does not ask the device plugin. The second marks a pod with
// claims of its author's, so that kube-scheduler asks our extender.
inline constexpr const char* kGpuByClaim = "amvgpu.io/gpu";
inline constexpr const char* kHasClaims = "amvgpu.io/claims";

// The DRA driver, and its DeviceClass.
inline constexpr const char* kDriver = "gpu.amd.com";

// The one request of a claim that delivers a container's limits.
inline constexpr const char* kRequestForLimits = "gpu";

// In a ResourceQuota.
inline constexpr const char* kDevicesQuota = "requests.amd.com/gpu";
inline constexpr const char* kMemoryQuota = "limits.amd.com/gpumem";
inline constexpr const char* kCoresQuota = "limits.amd.com/gpucores";

// In a ClusterQueue, beside the three resources' own names.
inline constexpr const char* kSlotsQuota = "amd.com/gpualloc";
inline constexpr const char* kTotalCores = "amd.com/total-gpucores";
inline constexpr const char* kTotalMemory = "amd.com/total-gpumem";

// On pods or their owners, with Kueue's meaning.
inline constexpr const char* kQueueName = "kueue.x-k8s.io/queue-name";
inline constexpr const char* kWorkloadPriority = "kueue.x-k8s.io/priority-class";
inline constexpr const char* kGroupName = "kueue.x-k8s.io/pod-group-name";
inline constexpr const char* kGroupSize = "kueue.x-k8s.io/pod-group-total-count";

inline constexpr const char* kMinParallelism = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr const char* kTimeLimit = "kueue.x-k8s.io/max-exec-time-seconds";
inline constexpr const char* kAdmissionGates = "kueue.x-k8s.io/admission-gated-by";

// On pods or their owners, by their authors.
inline constexpr const char* kGang = "amvgpu.io/gang";
inline constexpr const char* kPreemptible = "amvgpu.io/preemptible";
inline constexpr const char* kVisibleDevicesEnv = "amvgpu.io/visible-devices-env";
inline constexpr const char* kMovable = "amvgpu.io/movable";
inline constexpr const char* kBurst = "amvgpu.io/burst";
inline constexpr const char* kMaxMemory = "amvgpu.io/max-gpumem";

// On running pods, by their authors or by kubectl amvgpu.
inline constexpr const char* kResize = "amvgpu.io/resize";
inline constexpr const char* kResizeId = "amvgpu.io/resize-id";
inline constexpr const char* kMoveTo = "amvgpu.io/move-to";

// On running pods, by the coordinator.
inline constexpr const char* kResizeStatus = "amvgpu.io/resize-status";
inline constexpr const char* kBurstLimit = "amvgpu.io/burst-limit";

// On running pods, by the plugin.
inline constexpr const char* kResizeApplied = "amvgpu.io/resize-applied";
inline constexpr const char* kBurstOverdue = "amvgpu.io/burst-overdue";
inline constexpr const char* kIdleSince = "amvgpu.io/idle-since";

// What the coordinator and the plugin tell each other of a running pod. An admission policy guards
// these in coordinator mode, and in the other modes they mean nothing.
inline constexpr std::array kStateOfRunningPod = {kResizeStatus, kBurstLimit, kResizeApplied,
                                                  kBurstOverdue, kIdleSince};

// On owners.
inline constexpr const char* kExecutedSeconds = "amvgpu.io/executed-seconds";
inline constexpr const char* kSuspendedFor = "amvgpu.io/suspended-for";

// On nodes.
inline constexpr const char* kRegistration = "hami.io/node-amd-register";
inline constexpr const char* kNodeLock = "hami.io/mutex.lock";
inline constexpr const char* kNodeStatus = "amvgpu.io/node-status";
inline constexpr const char* kOwnLabels = "amvgpu.io/labels";
inline constexpr const char* kScaleDownGuard = "amvgpu.io/scale-down-guard";

// On nodes, by operators.
inline constexpr const char* kCordonedCards = "hami.io/device-cordon";
inline constexpr const char* kPartition = "amvgpu.io/partition";
inline constexpr const char* kComputePartition = "hami.io/amd-compute-partition";
inline constexpr const char* kOperatingMode = "hami.io/amd-operating-mode";
inline constexpr const char* kClearFault = "amvgpu.io/clear-fault";

// On pods, by the scheduler and the plugin.
inline constexpr const char* kAllocated = "hami.io/amd-devices-allocated";
inline constexpr const char* kToAllocate = "hami.io/amd-devices-to-allocate";
inline constexpr const char* kAllocatedCus = "hami.io/amd-cu-allocated";
inline constexpr const char* kAssignedNode = "hami.io/vgpu-node";
inline constexpr const char* kAssignedTime = "hami.io/vgpu-time";
inline constexpr const char* kBindPhase = "hami.io/bind-phase";
inline constexpr const char* kBindTime = "hami.io/bind-time";
inline constexpr const char* kEnforcedBy = "amvgpu.io/enforced-by";
inline constexpr const char* kWokenAt = "amvgpu.io/woken-at";
inline constexpr const char* kClaimRequests = "amvgpu.io/claim-requests";
inline constexpr const char* kClaimsGate = "amvgpu.io/claims";  // a scheduling gate
inline constexpr const char* kInitSizes = "amvgpu.io/init-sizes";
inline constexpr const char* kGraceOver = "amvgpu.io/grace-over";  // its value is the pod's UID
inline constexpr const char* kHold = "amvgpu.io/hold";
inline constexpr const char* kPatched = "amvgpu.io/patched";    // a label
inline constexpr const char* kGate = "amvgpu.io/gate";          // a scheduling gate
inline constexpr const char* kAdmitted = "amvgpu.io/Admitted";  // a condition

// On ResourceClaims and their templates, by the webhook.
inline constexpr const char* kClaimSizes = "amvgpu.io/capacity-requests";

// On the coordinator's pods, by itself.
inline constexpr const char* kSettings = "amvgpu.io/settings";

// On a project's Secrets, by kubectl amvgpu.
inline constexpr const char* kAssigned = "amvgpu.io/assigned";
inline constexpr const char* kCopiedFrom = "amvgpu.io/copied-from";

// On Projects, by kubectl amvgpu. Members can edit a copy's own annotation, but not this one.
inline constexpr const char* kSecretSources = "amvgpu.io/secret-sources";

// A label of UsageRecords.
inline constexpr const char* kMonth = "amvgpu.io/month";

// Admission webhooks. The coordinator adds the second, for the namespaces that a quota governs.
inline constexpr const char* kPodWebhook = "pods.amvgpu.io";
inline constexpr const char* kQuotaWebhook = "quotas.amvgpu.io";

// Values of kBindPhase.
inline constexpr const char* kAllocating = "allocating";
inline constexpr const char* kSuccess = "success";
inline constexpr const char* kFailed = "failed";

// On pods, by their authors.
inline constexpr const char* kNodePolicy = "hami.io/node-scheduler-policy";
inline constexpr const char* kCardPolicy = "hami.io/gpu-scheduler-policy";
inline constexpr const char* kScoringWeights = "hami.io/device-scoring-weights";
inline constexpr const char* kUseType = "amd.com/use-gputype";
inline constexpr const char* kAvoidType = "amd.com/nouse-gputype";
inline constexpr const char* kUseId = "amd.com/use-gpu-uuid";
inline constexpr const char* kAvoidId = "amd.com/nouse-gpu-uuid";
inline constexpr const char* kNumaBind = "amd.com/numa-bind";
inline constexpr const char* kLinkBind = "amd.com/link-bind";
inline constexpr const char* kUseProfile = "amvgpu.io/use-partition";
inline constexpr const char* kPreloadFile = "amvgpu.io/ld-so-preload";
inline constexpr const char* kWebhookLabel = "hami.io/webhook";

}  // namespace amvgpu::names
