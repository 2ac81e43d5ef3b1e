{{/*
Where a part's pods run. The defaults are here and not in values.yaml, because
`helm upgrade --reuse-values` leaves out the values that are newer than the release.

(dict "root" . "values" .Values.dp "inherited" TOLERATIONS_AS_JSON "priority" "CLASS" "selector" (dict) "affinity" (dict)); the last three are optional.
*/}}
{{- define "amvgpu.placement" -}}
{{- $values := .values | default dict -}}
{{- $selector := dict "kubernetes.io/os" "linux" "kubernetes.io/arch" "amd64" -}}
{{- range $given := list .selector $values.nodeSelector }}
{{- range $key, $value := $given }}
{{- if or (kindIs "invalid" $value) (and (eq (toString $value) "") (has $key (list "kubernetes.io/os" "kubernetes.io/arch"))) }}
{{- $_ := unset $selector $key }}
{{- else }}
{{- $_ := set $selector $key (toString $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- $affinity := deepCopy (.affinity | default dict) -}}
{{- range $key, $value := $values.affinity }}{{ $_ := set $affinity $key $value }}{{ end -}}
imagePullSecrets: {{ toJson .root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $selector }}
tolerations: {{ if kindIs "slice" $values.tolerations }}{{ toJson $values.tolerations }}{{ else }}{{ .inherited }}{{ end }}
{{- with $affinity }}
affinity:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with dig "priorityClassName" .priority $values }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end -}}

{{/* A pod's labels and annotations: (dict "root" . "component" "plugin" "values" .Values.dp "annotations" (dict)) */}}
{{- define "amvgpu.podMetadata" -}}
{{- $values := .values | default dict -}}
{{- $labels := dict -}}
{{- $annotations := dict -}}
{{- range $key, $value := $values.podLabels }}{{ $_ := set $labels $key (toString $value) }}{{ end -}}
{{- range $key, $value := $values.podAnnotations }}{{ $_ := set $annotations $key (toString $value) }}{{ end -}}
{{- $own := include "amvgpu.labels" (list .root .component) | fromYaml -}}
{{- $_ := set $own "app.kubernetes.io/instance" .root.Release.Name -}}
{{- $_ := set $own "app.kubernetes.io/version" .root.Chart.AppVersion -}}
labels:
  {{- mergeOverwrite $labels $own | toYaml | nindent 2 }}
{{- with mergeOverwrite $annotations (.annotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* GKE admits pods of these priority classes only where a ResourceQuota names them. */}}
{{- define "amvgpu.priorityQuota" -}}
hard: {pods: 100k}
scopeSelector:
  matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
{{- end -}}

{{/*
These tolerations as JSON, for a pod that need not run on every node. One of every taint would also
let it be placed on a dead node and stay there, so that one counts only for NoSchedule.
*/}}
{{- define "amvgpu.inherit" -}}
{{- $narrowed := list -}}
{{- range . }}
{{- $narrowed = append $narrowed (ternary . (dict "operator" "Exists" "effect" "NoSchedule") (not (empty (or .key .effect)))) -}}
{{- end }}
{{- uniq $narrowed | toJson -}}
{{- end -}}

{{/* Where every node is tainted, a Job that cannot start would hold up Helm. */}}
{{- define "amvgpu.jobTolerations" -}}
{{- include "amvgpu.inherit" (concat (.Values.tolerations | default list) (.Values.dp.tolerations | default list) (.Values.coordinator.tolerations | default list)) -}}
{{- end -}}
