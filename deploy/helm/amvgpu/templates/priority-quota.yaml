{{- if dig "enabled" true (.Values.priorityQuota | default dict) -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "amvgpu.metadata" (list . "critical-pods") | nindent 2 }}
spec:
  {{- include "amvgpu.priorityQuota" . | nindent 2 }}
{{- end }}
