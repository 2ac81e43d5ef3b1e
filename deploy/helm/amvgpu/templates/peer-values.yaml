{{- /* Values of HAMi's and ROCm's charts that we cannot follow. docs/migration.md lists the rest. */ -}}
{{- $dp := .Values.dp -}}
{{- $rolling := $dp.updateStrategy.rollingUpdate | default dict -}}
{{- $refusals := list
  (list (regexMatch "(amd|k8s)-device-plugin$" $dp.image.repository) "dp.image names another plugin's image; give amvgpu's, and leave the tag empty")
  (list (ne (float64 ($dp.deviceMemoryScaling | default 1)) 1.0) "dp.deviceMemoryScaling must be 1: amvgpu never overcommits memory. To offer less, use dp.reservedMemory")
  (list $dp.reportNodeCapacity "dp.reportNodeCapacity is not supported; `kubectl amvgpu gpus` and the metrics show memory and CUs")
  (list (eq (toString ($dp.serviceAccount).create) "false") "dp.serviceAccount.create=false is not supported: the admission policies name the chart's own account")
  (list (not (hasSuffix ":9394" ((.Values.monitor).metricsBindAddress | default ":9394"))) "monitor.metricsBindAddress must be :9394; the plugin serves its metrics there, with no host port")
  (list (.Values.nfd).enabled "nfd.enabled is not supported; install Node Feature Discovery by itself, and set node_selector_enabled")
  (list (and $rolling.maxSurge $rolling.maxUnavailable) "dp.updateStrategy sets maxUnavailable, which fails pods in an upgrade; remove it, or set maxSurge to 0")
-}}
{{- range $refusals }}{{ if first . }}{{ fail (last .) }}{{ end }}{{ end -}}
