{{- $monitor := .Values.monitor | default dict -}}
{{- $labels := $monitor.labels | default dict -}}
{{- if ($monitor.serviceMonitor).enabled }}
{{- range $component := ternary (list "plugin" "coordinator") (list "plugin") (eq .Values.mode "coordinator") }}
{{- $metrics := list $ (printf "%s-metrics" $component) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "amvgpu.metadata" $metrics | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "amvgpu.labels" (list $ $component) | nindent 4 }}
  ports:
    - {name: metrics, port: {{ eq $component "plugin" | ternary 9394 9395 }}, targetPort: probes}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "amvgpu.metadata" $metrics | nindent 2 }}
    {{- with $labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $metrics | nindent 6 }}
  endpoints:
    # The series' own namespace, pod and container are those of the GPU's user.
    - port: metrics
      honorLabels: true
      relabelings:
        - {targetLabel: job, replacement: amvgpu-{{ $component }}-metrics}  # as the alerts expect
{{- end }}
{{- end }}
{{- if ($monitor.alerts).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "amvgpu.metadata" (list . "alerts") | nindent 2 }}
    {{- with $labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if ($monitor.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "amvgpu.metadata" (list . "grafana") | nindent 2 }}
    grafana_dashboard: "1"
data:
  amvgpu.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
