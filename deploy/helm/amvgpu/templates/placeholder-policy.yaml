{{- /* The right to create pods beside the privileged plugin would otherwise give the coordinator every node. */ -}}
{{- if and (eq .Values.mode "coordinator") (.Values.coordinator.autoscaler).enabled -}}
{{- $name := include "amvgpu.name" (list . "placeholders") -}}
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
    - name: is-the-coordinator
      expression: request.userInfo.username == {{ include "amvgpu.user" (list . "coordinator") | quote }}
  validations:
    - expression: >-
        object.spec.?nodeName.orValue("") == "" && object.spec.schedulerName == "amvgpu-placeholder" &&
        !has(object.spec.initContainers) && !has(object.spec.volumes) && size(object.spec.containers) == 1 &&
        !object.spec.?hostPID.orValue(false) && !object.spec.?hostNetwork.orValue(false) &&
        object.spec.containers.all(it, it.image == "amvgpu-placeholder" && it.imagePullPolicy == "Never" &&
          it.securityContext.allowPrivilegeEscalation == false)
      message: amvgpu's coordinator may create only placeholders, which never run
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" $name }}
{{- end }}
