{{- if eq .Values.mode "coordinator" -}}
{{- $coordinator := list . "coordinator" -}}
{{- $name := include "amvgpu.name" $coordinator -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  # Read cards, bookings and quotas.
  - {apiGroups: [""], resources: [nodes, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  # Bind a pod, with its booking.
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # Record a hold, lift the gate, and say why a pod waits.
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # Pre-empt: by eviction, or by deletion where a disruption budget refuses.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Read quotas, and show their use. A LocalQueue also tells where a real Kueue keeps the quota.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects/status], verbs: [patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
  {{- if (.Values.coordinator.kueue).enabled }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: [list, watch]
  - {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues/status, localqueues/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
  {{- end }}
  # Read jobs' sizes, and pre-empt them by suspending them.
  {{- include "amvgpu.ownerRules" "get, list, watch, patch" | indent 2 }}
  # Publish the webhook's certificate, and the namespaces that a quota governs.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "amvgpu.name" (list . "webhook") }}, {{ include "amvgpu.lateWebhookName" . }}]
    verbs: [list, watch, patch]
{{- /* The last two are for the kube-scheduler in the same pod. */}}
{{- range list $name "system:kube-scheduler" "system:volume-scheduler" }}
---
{{ include "amvgpu.binding" (append $coordinator .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
rules:
  # kube-scheduler holds the Lease, and the coordinator follows it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, list, watch, update]}
  {{- if include "amvgpu.onOpenShift" . }}
  - {{ include "amvgpu.sccRule" (.Values.coordinator.hostNetwork | default false | ternary "hostnetwork-v2" "nonroot-v2") }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }} }
{{- end }}
