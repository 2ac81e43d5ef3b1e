{{- if eq .Values.mode "coordinator" -}}
{{- $webhook := list . "webhook" -}}
{{- $kueue := (.Values.coordinator.kueue).enabled -}}
{{- $isOurs := `name.startsWith("amd.com/gpu")` -}}
{{- if eq (.Values.dp.resourceNamingStrategy | default "") "mixed" }}{{ $isOurs = `name.matches("^amd[.]com/(gpu|.px_nps)")` }}{{ end -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "amvgpu.metadata" $webhook | nindent 2 }}
spec:
  selector:
    {{- include "amvgpu.labels" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: 9443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "amvgpu.name" $webhook }}
  {{- if (.Values.coordinator.certManager).enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "amvgpu.name" $webhook }}
  {{- end }}
webhooks:
  - name: pods.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    clientConfig:
      # The coordinator, or cert-manager, adds the caBundle.
      service:
        name: {{ include "amvgpu.name" $webhook }}
        namespace: {{ .Release.Namespace }}
        path: /webhook
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote .Release.Namespace }}]}
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    objectSelector:
      matchExpressions:
        - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    # It fails closed, so it must never see a pod that wants no GPU.
    matchConditions:
      - name: asks-for-an-amd-gpu
        expression: >-
          (object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
          .exists(c, has(c.resources) && has(c.resources.limits) &&
          c.resources.limits.exists(name, {{ $isOurs }} && string(c.resources.limits[name]) != "0"))
          {{- if $kueue }} || object.metadata.?labels[?"kueue.x-k8s.io/queue-name"].hasValue(){{ end }}
  # The coordinator adds a twin of the webhook above for the namespaces that a quota governs.
  - name: projects.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: {{ include "amvgpu.name" $webhook }}
        namespace: {{ .Release.Namespace }}
        path: /quotas
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [amvgpu.io], apiVersions: ["*"], resources: [projects]}
      {{- if $kueue }}
      - {operations: [CREATE, UPDATE], apiGroups: [kueue.x-k8s.io], apiVersions: ["*"], resources: [clusterqueues]}
      {{- end }}
{{- end }}
