{{- /* RBAC cannot tie a right to one node. A pod's token names its node, so this can. */ -}}
{{- $name := include "amvgpu.name" (list . "plugin") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [nodes, pods]}
  matchConditions:
    - name: is-the-plugin
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    - name: node
      expression: 'request.kind.kind == "Node" ? oldObject.metadata.name : dyn(oldObject).spec.?nodeName.orValue("")'
    {{- range list "labels" "annotations" }}
    - name: {{ . }}
      expression: >-
        (object.metadata.?{{ . }}.orValue({}).map(key, key) + oldObject.metadata.?{{ . }}.orValue({}).map(key, key))
        .filter(key, object.metadata.?{{ . }}[?key] != oldObject.metadata.?{{ . }}[?key])
    {{- end }}
  validations:
    - expression: variables.node in request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])
      message: amvgpu's plugin may change only its own node, and the pods on it
      reason: Forbidden
    - expression: >-
        dyn(object).spec == dyn(oldObject).spec &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.annotations.all(key, key.matches("^(hami|amvgpu)[.]io/")) &&
        variables.labels.all(key, key.matches("^((beta[.])?amd[.]com/gpu[.]|hami[.]io/vgpu-node$)"))
      message: amvgpu's plugin may change only its own annotations and labels
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
