{{- $plugin := list . "plugin" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $plugin | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "amvgpu.name" $plugin }}
# The admission policies of the same name keep its writes to its own node.
rules:
  # Publish the node's GPUs, and release HAMi's lock.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  # Read bookings.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  {{- if ne .Values.mode "exclusive" }}
  # Report what each pod got, and have kubelet try a pod's claims again.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  {{- end }}
  {{- if eq .Values.mode "coordinator" }}
  # Publish the node's GPUs for DRA.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [get, list, watch, create, update, patch, delete]}
  {{- end }}
  {{- if .Values.dp.partitionEviction }}
  # Empty a card that must change its mode.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  # Tell of faults and refusals.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if include "amvgpu.onOpenShift" . }}
  - {{ include "amvgpu.sccRule" "privileged" }}
  {{- end }}
---
{{ include "amvgpu.binding" (append $plugin (include "amvgpu.name" $plugin)) }}
