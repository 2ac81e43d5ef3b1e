{{- if eq .Values.mode "coordinator" -}}
{{- $webhook := list . "webhook" -}}
{{- $kueue := (.Values.coordinator.kueue).enabled -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "amvgpu.metadata" $webhook | nindent 2 }}
spec:
  selector:
    {{- include "amvgpu.labels" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
{{ include "amvgpu.podWebhook" (list . (include "amvgpu.name" $webhook) "pods.amvgpu.io") }}
    # It fails closed, so it must never see a pod that does not need amvgpu.
    matchConditions:
      - name: asks-for-an-amd-gpu
        expression: >-
          {{- include "amvgpu.asksForGpu" . | nindent 10 }}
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
  {{- if include "amvgpu.isDra" . }}
  # Without the gate DRAConsumableCapacity the API server drops a request's sizes, but only after this.
  - name: "claims.amvgpu.io"
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: {{ include "amvgpu.name" $webhook }}
        namespace: {{ .Release.Namespace }}
        path: /claims
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims, resourceclaimtemplates]}
    namespaceSelector:
      matchExpressions:
        - {{ include "amvgpu.notExempt" . }}
    matchConditions:
      - name: asks-for-capacity
        expression: >-
          (has(object.spec.spec) ? object.spec.spec : object.spec).?devices.?requests.orValue([])
          .exists(it, it.?exactly.?capacity.hasValue() || it.?firstAvailable.orValue([]).exists(option, has(option.capacity)))
      # With the gate on, the sizes are stored, and a finalizer can change without the coordinator.
      - name: is-not-stored
        expression: oldObject == null || object.spec != oldObject.spec
  {{- end }}
{{- end }}
