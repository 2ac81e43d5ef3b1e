{{- /* The API server has no address that a chart could know, so its port is open to all. */ -}}
{{- $policy := .Values.networkPolicy | default dict -}}
{{- if dig "enabled" true $policy }}
{{- range $component := ternary (list "plugin" "coordinator") (list "plugin") (eq .Values.mode "coordinator") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "amvgpu.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "amvgpu.labels" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: probes}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if and $policy.metricsFrom (eq $component "plugin") }}
    # The coordinator asks whether the plugin is ready before it binds a pod to its node.
    - ports: [{port: probes}]
      from:
        - podSelector:
            matchLabels:
              {{- include "amvgpu.labels" (list $ "coordinator") | nindent 14 }}
    {{- end }}
    {{- if eq $component "coordinator" }}
    - ports: [{port: webhook}]
    {{- end }}
{{- end }}
{{- end }}
