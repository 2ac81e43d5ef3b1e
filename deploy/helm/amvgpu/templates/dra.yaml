{{- /* What only new claims need. The rest of DRA is installed under both deliveries. */ -}}
{{- if include "amvgpu.isDra" . -}}
{{- if ne .Values.mode "coordinator" -}}
{{- fail (printf "delivery=dra needs amvgpu's scheduler, and mode is %s; set mode=coordinator, or delivery=device-plugin" .Values.mode) -}}
{{- end -}}
{{- if not (include "amvgpu.clusterHasDra" .) -}}
{{- fail (printf "delivery=dra needs Kubernetes 1.34 or later, and this is %s; upgrade the cluster, or set delivery=device-plugin. With `helm template`, give --kube-version" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- $name := include "amvgpu.name" (list . "allocations") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceclaims/status]}
  matchConditions:
    - name: is-not-the-coordinator
      expression: request.userInfo.username != {{ include "amvgpu.user" (list . "coordinator") | quote }}
    # An allocation cannot change. Others may reserve an allocated claim, and clear it.
    - name: is-not-allocated-yet
      expression: '!oldObject.?status.?allocation.hasValue()'
  validations:
    - expression: >-
        !object.?status.?allocation.?devices.?results.orValue([]).exists(result, result.driver == "gpu.amd.com")
      message: >-
        only amvgpu may allocate devices of the driver gpu.amd.com, because it alone knows what each card
        has left; create the pod again, in a namespace that amvgpu's webhook does not skip
      reason: Forbidden
---
{{ include "amvgpu.policyBinding" $name }}
{{- /* AMD's operator creates a class of this name too. Helm would refuse to take it over. */}}
{{- $installed := lookup "resource.k8s.io/v1" "DeviceClass" "" "gpu.amd.com" }}
{{- if and (dig "create" true (.Values.deviceClass | default dict)) (include "amvgpu.mayOwn" (list . $installed)) }}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.amd.com
  labels:
    {{- include "amvgpu.labels" (list . "plugin") | nindent 4 }}
spec:
  selectors:
    - cel:
        expression: device.driver == "gpu.amd.com"
{{- end }}
{{- end }}
