#include "console/manifests/schema.h"

#include <map>

#include "api/cluster_objects.h"
#include "base/collections.h"
#include "base/text.h"

namespace amvgpu::console {
namespace {

enum class Type { kText, kInteger, kCount, kBoolean, kQuantity, kTime, kMap };

struct Field;
using Schema = std::vector<Field>;

struct Field {
  std::string_view
      path;  // steps between dots; "[]" is each item of a list, and "*" each value of a map
  Type type = Type::kText;
  const Schema* schema = nullptr;  // of a map
  std::string_view words;          // if given: the text's values, or the map's keys
};

Field Map(std::string_view path, const Schema& schema, std::string_view keys = "") {
  return {path, Type::kMap, &schema, keys};
}
Field Word(std::string_view path, std::string_view words) {
  return {path, Type::kText, nullptr, words};
}

const Schema kMetadata = {{"name"},
                          {"generateName"},
                          {"namespace"},
                          {"labels.*"},
                          {"annotations.*"},
                          {"creationTimestamp", Type::kTime},
                          {"ownerReferences.[].controller", Type::kBoolean}};
const Schema kResources = {{"limits.*", Type::kQuantity}, {"requests.*", Type::kQuantity}};
const Schema kContainer = {{"name"},
                           Map("resources", kResources, "limits requests claims"),
                           {"resources.claims.[].name"},
                           {"resources.claims.[].request"},
                           {"securityContext.privileged", Type::kBoolean}};
const Schema kRequirement = {
    {"key"}, Word("operator", "In NotIn Exists DoesNotExist Gt Lt"), {"values.[]"}};
const Schema kNodeTerm = {Map("matchExpressions.[]", kRequirement),
                          Map("matchFields.[]", kRequirement)};
const Schema kTaint = {{"key"},
                       {"value"},
                       Word("operator", "Equal Exists"),
                       Word("effect", "NoSchedule PreferNoSchedule NoExecute")};

constexpr std::string_view kContainerKeys =
    "name image command args workingDir ports envFrom env resources resizePolicy restartPolicy "
    "restartPolicyRules volumeMounts volumeDevices livenessProbe "
    "readinessProbe startupProbe lifecycle terminationMessagePath terminationMessagePolicy "
    "imagePullPolicy securityContext stdin stdinOnce tty";

const Schema kPodSpec = {
    Map("containers.[]", kContainer, kContainerKeys),
    Map("initContainers.[]", kContainer, kContainerKeys),
    {"nodeName"},
    {"schedulerName"},
    {"priorityClassName"},
    {"priority", Type::kInteger},
    Word("preemptionPolicy", "Never PreemptLowerPriority"),
    {"nodeSelector.*"},
    {"overhead.*", Type::kQuantity},
    {"schedulingGates.[].name"},
    {"resourceClaims.[].name"},
    {"resourceClaims.[].resourceClaimName"},
    {"resourceClaims.[].resourceClaimTemplateName"},
    Map("resources", kResources),
    Map("tolerations.[]", kTaint),
    Map("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.[]",
        kNodeTerm)};

constexpr std::string_view kPodSpecKeys =
    "volumes initContainers containers ephemeralContainers restartPolicy "
    "terminationGracePeriodSeconds activeDeadlineSeconds dnsPolicy nodeSelector "
    "serviceAccountName serviceAccount automountServiceAccountToken nodeName hostNetwork hostPID "
    "hostIPC shareProcessNamespace securityContext "
    "imagePullSecrets hostname hostnameOverride subdomain affinity schedulerName tolerations "
    "hostAliases priorityClassName priority dnsConfig readinessGates "
    "runtimeClassName enableServiceLinks preemptionPolicy overhead topologySpreadConstraints "
    "setHostnameAsFQDN os hostUsers schedulingGates resourceClaims resources";

const Schema kTemplate = {Map("metadata", kMetadata), Map("spec", kPodSpec, kPodSpecKeys)};
const Schema kReplicas = {{"replicas", Type::kCount}, Map("template", kTemplate)};
const Schema kJobSpec = {{"parallelism", Type::kCount},
                         {"completions", Type::kCount},
                         {"suspend", Type::kBoolean},
                         Map("template", kTemplate)};
const Schema kRaySpec = {{"suspend", Type::kBoolean},
                         Map("headGroupSpec", kReplicas),
                         Map("workerGroupSpecs.[]", kReplicas),
                         {"workerGroupSpecs.[].minReplicas", Type::kCount},
                         {"workerGroupSpecs.[].maxReplicas", Type::kCount},
                         {"workerGroupSpecs.[].suspend", Type::kBoolean},
                         {"workerGroupSpecs.[].numOfHosts", Type::kCount}};

const Schema kProject = {{"quota.*", Type::kQuantity},
                         {"limit.*", Type::kQuantity},
                         {"parent"},
                         {"minRunSeconds", Type::kCount},
                         {"idleTimeoutSeconds", Type::kCount},
                         {"models.*", Type::kQuantity},
                         {"zones.[]"},
                         {"nodes.[]"}};
const Schema kQuota = {{"name"},
                       {"nominalQuota", Type::kQuantity},
                       {"borrowingLimit", Type::kQuantity},
                       {"lendingLimit", Type::kQuantity}};
const Schema kGroup = {
    {"coveredResources.[]"},
    {"flavors.[].name"},
    Map("flavors.[].resources.[]", kQuota, "name nominalQuota borrowingLimit lendingLimit")};
const Schema kPreemption = {
    Word("withinClusterQueue", "Never LowerPriority LowerOrNewerEqualPriority"),
    Word("reclaimWithinCohort", "Never LowerPriority Any"),
    Word("borrowWithinCohort.policy", "Never LowerPriority"),
    {"borrowWithinCohort.maxPriorityThreshold", Type::kInteger}};
const Schema kClusterQueue = {
    {"cohort"},
    {"cohortName"},
    Map("resourceGroups.[]", kGroup),
    Word("queueingStrategy", "StrictFIFO BestEffortFIFO"),
    Word("stopPolicy", "None Hold HoldAndDrain"),
    {"namespaceSelector.matchLabels.*"},
    Map("namespaceSelector.matchExpressions.[]", kRequirement),
    Map("preemption", kPreemption, "withinClusterQueue reclaimWithinCohort borrowWithinCohort"),
    Word("flavorFungibility.whenCanBorrow", "MayStopSearch Borrow TryNextFlavor"),
    Word("flavorFungibility.whenCanPreempt", "MayStopSearch Preempt TryNextFlavor"),
    Word("flavorFungibility.preference", "BorrowingOverPreemption PreemptionOverBorrowing")};

const Schema kDeviceConfig = {{"opaque.driver"},
                              {"opaque.parameters.gpumem", Type::kInteger},
                              {"opaque.parameters.gpucores", Type::kInteger}};
const Schema kExactRequest = {{"deviceClassName"},
                              Word("allocationMode", "ExactCount All"),
                              {"count", Type::kCount},
                              {"adminAccess", Type::kBoolean},
                              {"selectors.[].cel.expression"},
                              {"capacity.requests.*", Type::kQuantity}};
const Schema kDeviceRequest = {
    {"name"},
    Map("exactly", kExactRequest,
        "deviceClassName allocationMode count adminAccess selectors capacity tolerations")};
const Schema kClaimSpec = {
    Map("devices.requests.[]", kDeviceRequest, "name exactly firstAvailable"),
    {"devices.constraints.[].requests.[]"},
    {"devices.constraints.[].matchAttribute"},
    {"devices.constraints.[].distinctAttribute"},
    Map("devices.config.[]", kDeviceConfig)};

Schema TrainingJob(std::string_view roles) {
  return {Map(roles, kReplicas), {"spec.runPolicy.suspend", Type::kBoolean}};
}

const std::map<std::string, Schema> kKinds = {
    {"Pod",
     {Map("spec", kPodSpec, kPodSpecKeys),
      Word("status.phase", "Pending Running Succeeded Failed Unknown"),
      {"status.initContainerStatuses.[].state.terminated.exitCode", Type::kInteger}}},
    {"Node",
     {{"spec.unschedulable", Type::kBoolean},
      Map("spec.taints.[]", kTaint),
      {"status.allocatable.*", Type::kQuantity}}},
    {"Namespace", {}},
    {"PodDisruptionBudget",
     {{"spec.minAvailable"},
      {"spec.maxUnavailable"},
      {"spec.selector.matchLabels.*"},
      Map("spec.selector.matchExpressions.[]", kRequirement)}},
    {"PersistentVolumeClaim", {{"spec.volumeName"}}},
    {"PersistentVolume", {Map("spec.nodeAffinity.required.nodeSelectorTerms.[]", kNodeTerm)}},
    {"StorageClass", {}},
    {"ResourceClaim", {Map("spec", kClaimSpec)}},
    {"ResourceClaimTemplate", {Map("spec.spec", kClaimSpec)}},
    {"DeviceClass", {{"spec.selectors.[].cel.expression"}, Map("spec.config.[]", kDeviceConfig)}},
    {"Project",
     {Map("spec", kProject,
          "description quota limit parent weight minRunSeconds idleTimeoutSeconds models zones "
          "nodes")}},
    {"ResourceFlavor",
     {{"spec.nodeLabels.*"},
      Map("spec.nodeTaints.[]", kTaint),
      Map("spec.tolerations.[]", kTaint)}},
    {"Cohort", {{"spec.parentName"}, Map("spec.resourceGroups.[]", kGroup)}},
    {"ClusterQueue",
     {Map("spec", kClusterQueue,
          "cohort cohortName resourceGroups queueingStrategy stopPolicy namespaceSelector "
          "preemption flavorFungibility admissionChecks admissionChecksStrategy admissionScope "
          "fairSharing")}},
    {"LocalQueue", {{"spec.clusterQueue"}, Word("spec.stopPolicy", "None Hold HoldAndDrain")}},
    {"WorkloadPriorityClass", {{"value", Type::kInteger}}},
    {"ResourceQuota", {{"spec.hard.*", Type::kQuantity}}},
    {"PriorityClass",
     {{"value", Type::kInteger},
      {"globalDefault", Type::kBoolean},
      Word("preemptionPolicy", "Never PreemptLowerPriority")}},
    {"Deployment", {Map("spec", kReplicas)}},
    {"StatefulSet", {Map("spec", kReplicas)}},
    {"ReplicaSet", {Map("spec", kReplicas)}},
    {"ReplicationController", {Map("spec", kReplicas)}},
    {"DaemonSet", {Map("spec", kReplicas)}},
    {"Job", {Map("spec", kJobSpec), {"status.succeeded", Type::kCount}}},
    {"JobSet",
     {{"spec.suspend", Type::kBoolean},
      {"spec.replicatedJobs.[].replicas", Type::kCount},
      Map("spec.replicatedJobs.[].template.spec", kJobSpec)}},
    {"PyTorchJob", TrainingJob("spec.pytorchReplicaSpecs.*")},
    {"TFJob", TrainingJob("spec.tfReplicaSpecs.*")},
    {"JAXJob", TrainingJob("spec.jaxReplicaSpecs.*")},
    {"PaddleJob", TrainingJob("spec.paddleReplicaSpecs.*")},
    {"XGBoostJob", TrainingJob("spec.xgbReplicaSpecs.*")},
    {"MPIJob", TrainingJob("spec.mpiReplicaSpecs.*")},
    {"RayCluster", {Map("spec", kRaySpec)}},
    {"RayJob", {{"spec.suspend", Type::kBoolean}, Map("spec.rayClusterSpec", kRaySpec)}}};

// Messages give a value's own path, such as spec.containers[0].name.
class Walker {
 public:
  explicit Walker(std::vector<std::string>& warnings) : warnings_(warnings) {}

  Status Apply(const Schema& schema, json::value& value, const std::string& place) {
    for (const Field& field : schema) RETURN_IF_ERROR(Follow(field, field.path, value, place));
    return OkStatus();
  }

 private:
  static Status Wrong(const std::string& place, std::string_view wanted, const json::value& value) {
    return Invalid("{} must be {}, not {}", place.substr(1), wanted,
                   value.is_array()    ? "a list"
                   : value.is_object() ? "a map"
                                       : Quote(AsText(value)));
  }

  Status Follow(const Field& field, std::string_view path, json::value& value,
                const std::string& place) {
    if (path.empty()) return Convert(field, value, place);
    if (value.is_null()) return OkStatus();
    const std::string_view step = path.substr(0, path.find('.'));
    const std::string_view rest = path.substr(std::min(path.size(), step.size() + 1));
    if (step == "[]") {
      if (!value.is_array()) return Wrong(place, "a list", value);
      for (size_t i = 0; i < value.get_array().size(); ++i)
        RETURN_IF_ERROR(Follow(field, rest, value.at(i), fmt::format("{}[{}]", place, i)));
      return OkStatus();
    }
    if (!value.is_object()) return Wrong(place, "a map", value);
    for (auto& entry : value.get_object()) {
      if (step != "*" && entry.key() != step) continue;
      if (step == "*" && field.type == Type::kQuantity && entry.value().is_null())
        entry.value() = "";
      RETURN_IF_ERROR(Follow(field, rest, entry.value(),
                             fmt::format("{}.{}", place, std::string_view(entry.key()))));
    }
    return OkStatus();
  }

  Status ConvertMap(const Field& field, json::value& value, const std::string& place) {
    if (!value.is_object()) return Wrong(place, "a map", value);
    const std::vector<std::string_view> keys = Split(field.words, ' ');
    for (const auto& entry : value.get_object()) {
      if (!field.words.empty() && !Contains(keys, std::string_view(entry.key())))
        warnings_.push_back(fmt::format("{} has an unknown field {}, which is ignored",
                                        place.substr(1), Quote(entry.key())));
    }
    return Apply(*field.schema, value, place);
  }

  Status Convert(const Field& field, json::value& value, const std::string& place) {
    if (value.is_null()) return OkStatus();
    const std::string text = AsText(value);
    switch (field.type) {
      case Type::kMap:
        return ConvertMap(field, value, place);
      case Type::kInteger:
      case Type::kCount: {
        const auto number = ParseNumber<std::int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
        if (!number || (field.type == Type::kCount && *number < 0))
          return Wrong(place,
                       field.type == Type::kCount ? "a whole number from 0 up" : "a whole number",
                       value);
        value = *number;
        return OkStatus();
      }
      case Type::kBoolean: {
        const bool yes = Contains(Split("true yes on", ' '), ToLower(text));
        if (!yes && !Contains(Split("false no off", ' '), ToLower(text)))
          return Wrong(place, "true or false", value);
        value = yes;
        return OkStatus();
      }
      case Type::kQuantity:
        if (!ReadAmount("", json::string(Trim(text))).ok())
          return Wrong(place, "a quantity such as 2, 500m or 16Gi", value);
        value = Trim(text);
        return OkStatus();
      case Type::kTime:
        return ReadTime(value) != 0 ? OkStatus()
                                    : Wrong(place, "a time such as 2026-01-31T12:00:00Z", value);
      case Type::kText:
        if (value.is_structured()) return Wrong(place, "text, in quotes if it has brackets", value);
        if (!field.words.empty() && !text.empty() && !Contains(Split(field.words, ' '), text))
          return Wrong(place, "one of " + Join(SplitList(field.words, ' '), ", "), value);
        value = text;
    }
    return OkStatus();
  }

  std::vector<std::string>& warnings_;
};

}  // namespace

bool IsKnownKind(const json::value& object) {
  // Other projects have kinds of the same names, such as Volcano's Job.
  const std::string version = AsString(At(object, {"apiVersion"}));
  const std::string group = version.substr(0, version.find('/'));
  const bool ours = group.find('.') == std::string::npos || group.ends_with("k8s.io") ||
                    group == "kubeflow.org" || group == "ray.io" || group == "amvgpu.io";
  return ours && kKinds.contains(AsString(At(object, {"kind"})));
}

Status CheckSpelling(const std::string& kind) {
  for (const auto& [known, schema] : kKinds) {
    if (known != kind && ToLower(known) == ToLower(kind))
      return Invalid("kind must be {}, not {}", known, kind);
  }
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; };
  return FindIf(kind, is_odd) == nullptr
             ? OkStatus()
             : Invalid("kind must be a name such as Pod, not {}", Quote(kind));
}

Status Conform(json::value& object, std::vector<std::string>& warnings) {
  Walker walker(warnings);
  RETURN_IF_ERROR(
      walker.Apply({Map("metadata", kMetadata), {"status.conditions.[].status"}}, object, ""));
  return walker.Apply(kKinds.at(AsString(At(object, {"kind"}))), object, "");
}

}  // namespace amvgpu::console
