{{- /* One schema has both versions' spellings, so no conversion webhook is needed. */ -}}
{{- if and (eq .Values.mode "coordinator") (.Values.coordinator.kueue).enabled -}}
{{- $kinds := tpl (.Files.Get "files/kueue-kinds.yaml") . | fromYaml -}}
{{- range $kind := $kinds.kinds }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $kind.names.plural }}.kueue.x-k8s.io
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
