{{/* The name of a component's objects: (list . "plugin") */}}
{{- define "amvgpu.name" -}}
{{- printf "%s-%s" ((first .).Release.Name | trunc 40 | trimSuffix "-") (last .) -}}
{{- end -}}

{{- define "amvgpu.labels" -}}
app.kubernetes.io/name: amvgpu
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "amvgpu.metadata" -}}
name: {{ include "amvgpu.name" . }}
namespace: {{ (first .).Release.Namespace }}
labels:
  {{- include "amvgpu.labels" . | nindent 2 }}
{{- end -}}

{{- define "amvgpu.image" -}}
image: {{ printf "%s:%v" .Values.dp.image.repository (.Values.dp.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.dp.image.pullPolicy }}
{{- end -}}

{{- define "amvgpu.probes" -}}
readinessProbe:
  httpGet: {path: /readyz, port: probes}
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: probes}
  initialDelaySeconds: 30
  timeoutSeconds: 5
{{- end -}}

{{/* Gives a component a cluster role: (list . "plugin" "role's name") */}}
{{- define "amvgpu.binding" -}}
{{- $account := include "amvgpu.name" (initial .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ eq $account (last .) | ternary $account (printf "%s:%s" $account (last .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ last . | quote }} }
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ (first .).Release.Namespace }} }
{{- end -}}

{{/* "true" if the object that `lookup` gave is absent or this release's, or else nothing: (list . OBJECT) */}}
{{- define "amvgpu.mayOwn" -}}
{{- $installed := (last .).metadata | default dict -}}
{{- $owner := list (dig "annotations" "meta.helm.sh/release-namespace" "" $installed) (dig "annotations" "meta.helm.sh/release-name" "" $installed) -}}
{{- if or (not $installed) (deepEqual $owner (list (first .).Release.Namespace (first .).Release.Name)) }}true{{ end -}}
{{- end -}}

{{/* Makes the ValidatingAdmissionPolicy of this name refuse. */}}
{{- define "amvgpu.policyBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end -}}

{{/* The schema of a quantity that is not negative, with this description. */}}
{{- define "amvgpu.quantity" -}}
{{- $pattern := "^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$" -}}
{{- dict "description" . "x-kubernetes-int-or-string" true "pattern" $pattern "minimum" 0 | toJson -}}
{{- end -}}

{{- define "amvgpu.conditions" -}}
{{- $text := dict "type" "string" -}}
{{- $fields := dict "type" $text "status" $text "reason" $text "message" $text "lastTransitionTime" $text "observedGeneration" (dict "type" "integer") -}}
{{- dict "type" "array" "items" (dict "type" "object" "properties" $fields) | toJson -}}
{{- end -}}

{{- define "amvgpu.confined" -}}
{{- dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) | toJson -}}
{{- end -}}

{{/* kubelet ignores its --root-dir for this folder. Only a snap, such as MicroK8s, moves it. */}}
{{- define "amvgpu.devicePluginDir" -}}
{{- $root := ternary .Values.dp.kubeletDir "/var/lib/kubelet" (hasPrefix "/var/snap/" .Values.dp.kubeletDir) -}}
{{- .Values.dp.devicePluginDir | default (print $root "/device-plugins") | quote -}}
{{- end -}}

{{/* One of the coordinator's ports: (list . "webhook") */}}
{{- define "amvgpu.port" -}}
{{- $ports := merge (dict) ((first .).Values.coordinator.ports | default dict) (dict "webhook" 9443 "probes" 9395 "extender" 9396) -}}
{{- get $ports (last .) | int -}}
{{- end -}}

{{/* "true" on OpenShift, or else nothing. */}}
{{- define "amvgpu.onOpenShift" -}}
{{- $setting := dig "enabled" "auto" (.Values.openshift | default dict) | toString -}}
{{- if or (eq $setting "true") (and (eq $setting "auto") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}true{{ end -}}
{{- end -}}

{{- define "amvgpu.delivery" -}}
{{- .Values.delivery | default "device-plugin" -}}
{{- end -}}

{{/* "true" if new pods get their GPUs through DRA, or else nothing. */}}
{{- define "amvgpu.isDra" -}}
{{- if eq (include "amvgpu.delivery" .) "dra" }}true{{ end -}}
{{- end -}}

{{/* "true" if the cluster has resource.k8s.io/v1, or else nothing. */}}
{{- define "amvgpu.clusterHasDra" -}}
{{- if semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version }}true{{ end -}}
{{- end -}}

{{/* A component's user name: (list . "plugin") */}}
{{- define "amvgpu.user" -}}
system:serviceaccount:{{ (first .).Release.Namespace }}:{{ include "amvgpu.name" . }}
{{- end -}}

{{/* The securityContext of a pod that has the coordinator's account. */}}
{{- define "amvgpu.coordinatorSecurity" -}}
runAsNonRoot: true
{{- /* OpenShift's hostnetwork-v2 chooses the user itself. */}}
{{- if not (and .Values.coordinator.hostNetwork (include "amvgpu.onOpenShift" .)) }}
runAsUser: 65532
{{- end }}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{/* The RBAC rule that lets a pod use this SecurityContextConstraints. */}}
{{- define "amvgpu.sccRule" -}}
{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ . }}], verbs: [use]}
{{- end -}}

{{/* For a Helm hook: (list "post-delete" WEIGHT) */}}
{{- define "amvgpu.hook" -}}
annotations:
  helm.sh/hook: {{ first . }}
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}

{{/* The node's folder for the files that containers mount under DRA. */}}
{{- define "amvgpu.claimFilesDir" -}}
{{ clean (print .Values.dp.kubeletDir "/plugins/amvgpu") }}
{{- end -}}
