{{- /* RBAC cannot tie a right to one node. A pod's token names its node, so this can. */ -}}
{{- $name := include "amvgpu.name" (list . "plugin") -}}
{{- $user := include "amvgpu.user" (list . "plugin") -}}
{{- $ownNode := `request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([])` -}}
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
      expression: request.userInfo.username == {{ quote $user }}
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
    - expression: variables.node in {{ $ownNode }}
      message: amvgpu's plugin may change only its own node, and the pods on it
      reason: Forbidden
    - expression: >-
        dyn(object).spec == dyn(oldObject).spec &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.annotations.all(key, key.matches("^(hami|amvgpu)[.]io/") || (request.kind.kind == "Node" &&
          key in ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"])) &&
        variables.labels.all(key, key.matches("^((beta[.])?amd[.]com/gpu[.]|hami[.]io/vgpu-node$)"))
      message: amvgpu's plugin may change only its own annotations and labels
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" $name }}
{{- if eq .Values.mode "coordinator" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-slices
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE, UPDATE, DELETE], apiGroups: [resource.k8s.io], apiVersions: ["*"], resources: [resourceslices]}
  matchConditions:
    - name: is-the-plugin
      expression: request.userInfo.username == {{ quote $user }}
  variables:
    # A slice's driver and node cannot change.
    - name: spec
      expression: 'request.operation == "CREATE" ? dyn(object).spec : dyn(oldObject).spec'
  validations:
    - expression: >-
        variables.spec.driver == "gpu.amd.com" &&
        variables.spec.?nodeName.orValue("") in {{ $ownNode }}
      message: amvgpu's plugin may change only its own node's ResourceSlices of the driver gpu.amd.com
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" (print $name "-slices") }}
{{- end }}
