{{- /*
Another webhook may add GPUs after ours has been skipped, as the Spark operator's does, and the API
server never returns to a webhook that it has skipped. So this one comes last. If GPUs are added
later still, the policy refuses the pod, which no scheduler could place rightly.
*/ -}}
{{- if eq .Values.mode "coordinator" -}}
{{- $name := include "amvgpu.name" (list . "admitted") -}}
{{- $scheduler := .Values.coordinator.schedulerName -}}
{{ include "amvgpu.podWebhook" (list . (include "amvgpu.lateWebhookName" .) "late-pods.amvgpu.io") }}
    matchConditions:
      # One condition, because the API server evaluates every condition, even after a false one.
      - name: asks-another-scheduler-for-an-amd-gpu
        expression: >-
          {{ include "amvgpu.hasAnotherScheduler" . }} && (
          {{- include "amvgpu.asksForGpu" . | nindent 10 }})
  # Applying a bare pod again would undo the first webhook's changes, and so be refused.
  - name: updated-pods.amvgpu.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: {{ include "amvgpu.name" (list . "webhook") }}
        namespace: {{ .Release.Namespace }}
        path: /updates
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {{ include "amvgpu.notExempt" . }}
    objectSelector:
      matchLabels: {amvgpu.io/patched: "true"}
    matchConditions:
      - name: changes-a-container
        expression: >-
          object.spec.containers != oldObject.spec.containers ||
          object.spec.?initContainers.orValue([]) != oldObject.spec.?initContainers.orValue([])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    {{- include "amvgpu.podSelectors" (list . list) | nindent 4 }}
  matchConditions:
    # A pod that names its node is checked there.
    - name: waits-for-another-scheduler
      expression: '!has(object.spec.nodeName) && {{ include "amvgpu.hasAnotherScheduler" . }}'
  validations:
    - expression: >-
        !{{ include "amvgpu.hasLimit" `name.matches("^(amd[.]com/gpu(mem|mem-percentage|cores)?|amvgpu[.]io/(gpu|claims))$")` | indent 8 | trim }}
      message: >-
        amvgpu's webhook has not seen this pod's AMD GPUs, or a later webhook has changed its scheduler,
        so no card would be booked for it; set spec.schedulerName to {{ $scheduler }}
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" $name }}
{{- end }}
