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
  # Read what pods ask for through DRA. Make a claim for a pod's limits, and allocate claims.
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaimtemplates], verbs: [get, list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, create, update, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status, resourceclaims/binding], verbs: [update, patch]}
  # Pre-empt: by eviction, or by deletion where a disruption budget refuses.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Prefer victims that break no disruption budget.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # Evict nobody from a node that cannot reach the pod's volumes.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  # Read quotas, and show their use. A LocalQueue also tells where a real Kueue keeps the quota.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects], verbs: [list, watch]}
  - {apiGroups: [amvgpu.io], resources: [projects/status], verbs: [patch]}
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [list, watch]}
  # Keep daily usage, and the reports for Projects' members.
  - {apiGroups: [amvgpu.io], resources: [usagerecords], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [amvgpu.io], resources: [projectreports], verbs: [create, patch]}
  {{- if (.Values.coordinator.kueue).enabled }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: [list, watch]
  - {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues/status, localqueues/status], verbs: [patch]}
  # Read the queue labels of owners that make other owners, and resume those that were created suspended.
  {{- include "amvgpu.ownerRules" (list . (dict "pods" "Indirect") "list, watch") | indent 2 }}
  {{- include "amvgpu.ownerRules" (list . (dict "pods" "Indirect" "suspend" true) "get, patch") | indent 2 }}
  {{- end }}
  # Read jobs' sizes, and pre-empt them by suspending them.
  {{- include "amvgpu.ownerRules" (list . (dict "pods" "Gang") "get, list, watch, patch") | indent 2 }}
  # Read the labels and annotations of other owners.
  {{- include "amvgpu.ownerRules" (list . (dict "pods" "Separate") "list, watch") | indent 2 }}
  {{- range include "amvgpu.furtherOwnerKinds" . | fromJsonArray }}
  - {apiGroups: [{{ splitList "/" . | first | quote }}], resources: [{{ splitList "/" . | last | quote }}], verbs: [list, watch]}
  {{- end }}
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
  # Keep past use for the next leader. RBAC cannot limit `create` to one name.
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [amvgpu-past-use], verbs: [get, list, watch, patch]}
  {{- if (.Values.coordinator.autoscaler).enabled }}
  # Placeholders for the autoscaler. The policy "placeholders" allows no pod that could run.
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  {{- end }}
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
