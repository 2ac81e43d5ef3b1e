{{- /*
Under dra, our kube-scheduler's main profile allocates no claims. The extender sees only pods with GPUs,
so any other pod that the webhook has skipped would be bound without its claims, and never start.
*/ -}}
{{- if include "amvgpu.isDra" . -}}
{{- $name := include "amvgpu.name" (list . "profile") -}}
{{- $scheduler := .Values.coordinator.schedulerName -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    - name: has-claims-in-the-main-profile
      expression: 'has(object.spec.resourceClaims) && object.spec.schedulerName == {{ quote $scheduler }} && !has(object.spec.nodeName)'
  validations:
    - expression: >-
        {{- include "amvgpu.hasLimit" `name.matches("^(amd[.]com/gpu|amvgpu[.]io/)")` | nindent 8 }}
      message: >-
        the scheduler {{ $scheduler }} does not allocate other drivers' claims; set spec.schedulerName
        to {{ $scheduler }}-claims, or leave it out
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" $name }}
{{- end }}
