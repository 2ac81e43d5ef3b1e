{{- /* The plugin is privileged, which Pod Security allows only in a namespace with this label. */ -}}
{{- $label := "pod-security.kubernetes.io/enforce" -}}
{{- if (.Values.podSecurity).labelNamespace -}}
{{- $part := list . "pod-security" -}}
{{- $name := include "amvgpu.name" $part -}}
{{- $when := "pre-install,pre-upgrade" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $part | nindent 2 }}
  {{- include "amvgpu.hook" (list $when 0) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "amvgpu.metadata" $part | nindent 2 }}
  {{- include "amvgpu.hook" (list $when 0) | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}], verbs: [patch]}
  {{- if include "amvgpu.onOpenShift" . }}
  - {{ include "amvgpu.sccRule" "nonroot-v2" }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "amvgpu.metadata" $part | nindent 2 }}
  {{- include "amvgpu.hook" (list $when 1) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "amvgpu.metadata" $part | nindent 2 }}
  {{- include "amvgpu.hook" (list $when 2) | nindent 2 }}
spec:
  backoffLimit: 3
  template:
    metadata:
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "pod-security" "values" .Values.cleanup) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- /* The quota that a critical class may need is not installed yet. */}}
      {{- $placement := omit (.Values.cleanup | default dict) "priorityClassName" }}
      {{- include "amvgpu.placement" (dict "root" . "values" $placement "inherited" (include "amvgpu.jobTolerations" .)) | nindent 6 }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: label
          {{- include "amvgpu.image" . | nindent 10 }}
          args: [label-namespace, --own-namespace={{ .Release.Namespace }}]
          securityContext: {{ include "amvgpu.confined" . }}
{{- else if and .Release.IsInstall (not (include "amvgpu.onOpenShift" .)) -}}
{{- $level := dig "metadata" "labels" $label "privileged" (lookup "v1" "Namespace" "" .Release.Namespace) -}}
{{- if ne $level "privileged" -}}
{{- fail (printf "namespace %s enforces the Pod Security level %s, which refuses the plugin; add --set podSecurity.labelNamespace=true, or run: kubectl label --overwrite namespace %s %s=privileged" .Release.Namespace $level .Release.Namespace $label) -}}
{{- end -}}
{{- end }}
