{{- /*
kubelet keeps a deleted pod Terminating until the DRA driver has released its claims. Pods keep their
delivery when it changes, so this runs under both.
*/ -}}
{{- if and (eq .Values.mode "coordinator") (include "amvgpu.clusterHasDra" .) (dig "checkClaims" true (.Values.cleanup | default dict)) -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "amvgpu.metadata" (list . "removal-check") | nindent 2 }}
  {{- include "amvgpu.hook" (list "pre-delete" 0) | nindent 2 }}
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    metadata:
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "removal-check" "values" .Values.cleanup) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "amvgpu.name" (list . "coordinator") }}
      {{- include "amvgpu.placement" (dict "root" . "values" .Values.cleanup "inherited" (include "amvgpu.jobTolerations" .)) | nindent 6 }}
      securityContext:
        {{- include "amvgpu.coordinatorSecurity" . | nindent 8 }}
      containers:
        - name: check
          {{- include "amvgpu.image" . | nindent 10 }}
          args: [check-removal]
          securityContext: {{ include "amvgpu.confined" . }}
{{- end }}
