{{- /* Whoever may view a namespace may see the queues that its workloads can name. */ -}}
{{- if and (eq .Values.mode "coordinator") (.Values.coordinator.kueue).enabled -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "amvgpu.name" (list . "localqueue-viewer") }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [kueue.x-k8s.io], resources: [localqueues], verbs: [get, list, watch]}
{{- end }}
