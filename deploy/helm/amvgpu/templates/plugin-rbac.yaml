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
rules:
  # Publish the node's GPUs, and release HAMi's lock.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  # Read bookings.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- if ne .Values.mode "exclusive" }}
  # Report what each pod got.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  {{- end }}
  {{- if .Values.dp.partitionEviction }}
  # Empty a card that must change its mode.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
{{ include "amvgpu.binding" (append $plugin (include "amvgpu.name" $plugin)) }}
