{{- /* The coordinator writes both kinds. docs/usage.md describes their fields. */ -}}
{{- if eq .Values.mode "coordinator" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.amvgpu.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: amvgpu.io
  scope: Cluster
  names: {kind: UsageRecord, plural: usagerecords, singular: usagerecord}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: The GPU time of one day in UTC, which is its name. `kubectl amvgpu usage` sums them.
          type: object
          properties:
            lastBatch: {description: "Names the last addition, so that none is made twice.", type: string}
            rows:
              type: array
              maxItems: 4096
              items:
                type: object
                required: [namespace]
                properties:
                  namespace: {type: string}
                  project: {description: Whether the namespace had a Project., type: boolean}
                  model: {description: Absent in the row that counts admissions and pre-emptions., type: string}
                  gpuMicros: {description: "Booked time, in microseconds of one whole card.", type: integer, format: int64, minimum: 0}
                  borrowedMicros: {description: The part that was not ensured., type: integer, format: int64, minimum: 0}
                  idleMicros: {description: The part in which the pod was idle., type: integer, format: int64, minimum: 0}
                  admissions: {type: integer, format: int64, minimum: 0}
                  waitMillis: {description: "How long those had waited, together.", type: integer, format: int64, minimum: 0}
                  preemptions: {type: integer, format: int64, minimum: 0}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projectreports.amvgpu.io
spec:
  group: amvgpu.io
  scope: Namespaced
  names: {kind: ProjectReport, plural: projectreports, singular: projectreport}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Written, type: date, jsonPath: .report.time}
      schema:
        openAPIV3Schema:
          description: What a Project's members may know of its quota, cards and usage. `kubectl amvgpu` shows it.
          type: object
          properties:
            report: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
# Whoever may view a namespace may read its reports. No member may write them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "amvgpu.name" (list . "report-viewer") }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [amvgpu.io], resources: [projectreports], verbs: [get, list, watch]}
{{- end }}
