{{- /* One schema has both versions' spellings, so no conversion webhook is needed. */ -}}
{{- if and (eq .Values.mode "coordinator") (.Values.coordinator.kueue).enabled (dig "installCRDs" true (.Values.coordinator.kueue | default dict)) -}}
{{- $kinds := tpl (.Files.Get "files/kueue-kinds.yaml") . | fromYaml -}}
{{- range $kind := $kinds.kinds }}
{{- $name := printf "%s.kueue.x-k8s.io" $kind.names.plural }}
{{- /* A CRD that Kueue has left behind stays as it is, with its objects. Helm would refuse to take it over. */}}
{{- if include "amvgpu.mayOwn" (list $ (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name)) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kueue.x-k8s.io
  scope: {{ $kind.scope }}
  names: {{ toJson $kind.names }}
  versions:
    {{- range list "v1beta1" "v1beta2" }}
    - name: {{ . }}
      served: true
      storage: {{ eq . "v1beta2" }}
      {{- if $kind.properties.status }}
      subresources: {status: {}}
      {{- end }}
      {{- if $kind.columns }}
      additionalPrinterColumns: {{ toJson $kind.columns | replace ".spec.cohortName" (eq . "v1beta1" | ternary ".spec.cohort" ".spec.cohortName") }}
      {{- end }}
      schema:
        openAPIV3Schema: {type: object, properties: {{ toJson $kind.properties }} }
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
