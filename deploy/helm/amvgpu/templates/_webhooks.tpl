{{/* The API server calls configurations in the order of their names. */}}
{{- define "amvgpu.lateWebhookName" -}}
zz-{{ include "amvgpu.name" (list . "webhook") }}
{{- end -}}

{{/* CEL: whether a container has a limit for which this test of `name` holds. */}}
{{- define "amvgpu.hasLimit" -}}
(object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
.exists(c, has(c.resources) && has(c.resources.limits) &&
c.resources.limits.exists(name, {{ . }} && string(c.resources.limits[name]) != "0"))
{{- end -}}

{{/*
CEL: whether a pod may want an AMD GPU. A copy of an admitted pod has our own limits and annotation.
Only the coordinator can tell whose a claim is, so under dra it sees every pod that has one.
*/}}
{{- define "amvgpu.asksForGpu" -}}
{{- $mixed := eq (.Values.dp.resourceNamingStrategy | default "") "mixed" -}}
{{- $amd := ternary `name.matches("^amd[.]com/(gpu|.px_nps)")` `name.startsWith("amd.com/gpu")` $mixed -}}
{{- include "amvgpu.hasLimit" (printf `(%s || name in ["amvgpu.io/gpu", "amvgpu.io/claims"])` $amd) }} ||
object.metadata.?annotations[?"amvgpu.io/claim-requests"].hasValue()
{{- if include "amvgpu.isDra" . }} || has(object.spec.resourceClaims){{ end }}
{{- end -}}

{{/* CEL: whether a pod names neither profile of our kube-scheduler. */}}
{{- define "amvgpu.hasAnotherScheduler" -}}
{{- $scheduler := .Values.coordinator.schedulerName -}}
!(object.spec.schedulerName in [{{ quote $scheduler }}, "{{ $scheduler }}-claims"])
{{- end -}}

{{/* A namespace selector's expression for the namespaces that amvgpu's webhooks may see. */}}
{{- define "amvgpu.notExempt" -}}
{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ quote .Release.Namespace }}]}
{{- end -}}

{{/* The pods that are neither exempt nor opted out: (list . FURTHER_NAMESPACE_EXPRESSIONS) */}}
{{- define "amvgpu.podSelectors" -}}
namespaceSelector:
  matchExpressions:
    - {{ include "amvgpu.notExempt" (first .) }}
    - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
    {{- range last . }}
    - {{ toJson . }}
    {{- end }}
objectSelector:
  matchExpressions:
    - {key: hami.io/webhook, operator: NotIn, values: [ignore]}
{{- end -}}

{{/* A MutatingWebhookConfiguration up to its webhook for pods, less the conditions: (list . CONFIGURATION WEBHOOK) */}}
{{- define "amvgpu.podWebhook" -}}
{{- $root := first . -}}
{{- $service := include "amvgpu.name" (list $root "webhook") -}}
{{- /* What another controller has added stays, or Helm 4's upgrade would conflict with it. */ -}}
{{- $foreign := list -}}
{{- range $installed := (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" (index . 1)).webhooks }}
{{- range ($installed.namespaceSelector).matchExpressions }}
{{- if and (eq $installed.name (last $)) (not (has .key (list "kubernetes.io/metadata.name" "hami.io/webhook"))) }}
{{- $foreign = append $foreign . }}
{{- end }}
{{- end }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ index . 1 }}
  # AKS then adds no selectors. These webhooks skip kube-system by themselves.
  labels:
    admissions.enforcer/disabled: "true"
  annotations:
    admissions.enforcer/disabled: "true"
    {{- if ($root.Values.coordinator.certManager).enabled }}
    cert-manager.io/inject-ca-from: {{ $root.Release.Namespace }}/{{ $service }}
    {{- end }}
webhooks:
  - name: {{ last . }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    clientConfig:
      # The coordinator, or cert-manager, adds the caBundle.
      service:
        name: {{ $service }}
        namespace: {{ $root.Release.Namespace }}
        path: /webhook
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    {{- include "amvgpu.podSelectors" (list $root $foreign) | nindent 4 }}
{{- end -}}
