{{- if eq .Values.mode "coordinator" -}}
{{- $coordinator := list . "coordinator" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "amvgpu.name" $coordinator }}
rules:
  # Read cards and bookings.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  # Bind a pod, with its booking.
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  # Wake a waiting pod when room appears.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- range list (include "amvgpu.name" $coordinator) "system:kube-scheduler" "system:volume-scheduler" }}
---
{{ include "amvgpu.binding" (append $coordinator .) }}
{{- end }}
{{- end }}
