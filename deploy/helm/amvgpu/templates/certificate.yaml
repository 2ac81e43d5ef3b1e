{{- $certManager := .Values.coordinator.certManager | default dict -}}
{{- if and (eq .Values.mode "coordinator") $certManager.enabled -}}
{{- $webhook := list . "webhook" -}}
{{- $name := include "amvgpu.name" $webhook -}}
{{- if not $certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "amvgpu.metadata" $webhook | nindent 2 }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "amvgpu.metadata" $webhook | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  commonName: {{ $name }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef: {{ $certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- end }}
