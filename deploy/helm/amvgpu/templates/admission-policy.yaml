{{- if eq .Values.mode "coordinator" -}}
{{- $name := include "amvgpu.name" (list . "bookings") -}}
{{- $coordinator := include "amvgpu.user" (list . "coordinator") -}}
{{- $plugin := include "amvgpu.user" (list . "plugin") -}}
{{- /* The webhook sets this annotation when the pod is created, and it is part of the pod's request. */ -}}
{{- $changesInitSizes := `(oldObject == null ? request.kind.kind != "Pod" && object.metadata.?annotations[?"amvgpu.io/init-sizes"].hasValue() : object.metadata.?annotations[?"amvgpu.io/init-sizes"] != oldObject.metadata.?annotations[?"amvgpu.io/init-sizes"])` -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A status update can change annotations too, and a Binding's are copied to its pod.
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods, pods/status, pods/binding, bindings]}
  matchConditions:
    # Each later step converts the pod again, so nearly all writes to pods should end here. It is one
    # condition with the cheap tests first, because the API server evaluates every condition.
    - name: may-touch-a-booking-or-a-gate
      expression: >-
        request.userInfo.username == {{ quote $coordinator }} ? {{ $changesInitSizes }} :
        (oldObject != null && has(dyn(oldObject).spec.schedulingGates)) ||
        (object.metadata.?annotations != (oldObject == null ? optional.none() : oldObject.metadata.?annotations) &&
        ["amvgpu.io/hold", "amvgpu.io/grace-over", "amvgpu.io/init-sizes", "amvgpu.io/claim-requests",
        "amvgpu.io/resize-status", "amvgpu.io/burst-limit", "amvgpu.io/resize-applied", "amvgpu.io/burst-overdue", "amvgpu.io/idle-since",
        "hami.io/amd-devices-allocated", "hami.io/amd-devices-to-allocate", "hami.io/amd-cu-allocated"]
        .exists(key, object.metadata.?annotations[?key] != (oldObject == null ? optional.none() : oldObject.metadata.?annotations[?key])))
  variables:
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    # A pod that has opted out of the webhook may bring its own booking, which the node checks.
    # The plugin adds a missing one to a pod that another plugin has served.
    - name: protected
      expression: >-
        ["amvgpu.io/hold", "amvgpu.io/grace-over", "amvgpu.io/resize-status", "amvgpu.io/burst-limit"] +
        (request.userInfo.username == {{ quote $plugin }} ? [] : ["amvgpu.io/resize-applied", "amvgpu.io/burst-overdue", "amvgpu.io/idle-since"]) +
        (oldObject == null && request.kind.kind == "Pod" ? [] : ["amvgpu.io/claim-requests"]) +
        (oldObject == null && request.kind.kind == "Pod" ? [] : ["hami.io/amd-devices-allocated"] +
         (request.userInfo.username == {{ quote $plugin }} ? [] : ["hami.io/amd-devices-to-allocate", "hami.io/amd-cu-allocated"]))
        .filter(key, request.userInfo.username != {{ quote $plugin }} || key in variables.before)
    - name: changed
      expression: variables.protected.filter(key, variables.after[?key] != variables.before[?key])
  validations:
    - expression: >-
        !{{ $changesInitSizes }}
      message: the annotation amvgpu.io/init-sizes cannot be changed once the pod exists; create a new pod with other limits
      reason: Forbidden
    - expression: size(variables.changed) == 0
      messageExpression: >-
        "only amvgpu may write the annotation " + variables.changed[0] + "; leave it as it is"
      reason: Forbidden
    {{- range $gate, $where := dict "amvgpu.io/gate" "conditions" "amvgpu.io/claims" "events" }}
    - expression: >-
        oldObject == null ||
        !dyn(oldObject).spec.?schedulingGates.orValue([]).exists(gate, gate.name == {{ quote $gate }}) ||
        dyn(object).spec.?schedulingGates.orValue([]).exists(gate, gate.name == {{ quote $gate }})
      message: only amvgpu may lift the gate {{ $gate }}; the pod's {{ $where }} say what it waits for
      reason: Forbidden
    {{- end }}
---
{{ include "amvgpu.policyBinding" $name }}
{{- end }}
