{{- define "amvgpu.projectAmounts" -}}
gpus: {{ include "amvgpu.quantity" "Physical cards, such as 2 or \"2.5\"." }}
cpu: {{ include "amvgpu.quantity" "Cores." }}
memory: {{ include "amvgpu.quantity" "Such as 800Gi." }}
ephemeral-storage: {{ include "amvgpu.quantity" "Such as 150G." }}
{{- end -}}

{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- if eq .Values.mode "coordinator" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projects.amvgpu.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: amvgpu.io
  scope: Cluster
  names: {kind: Project, plural: projects, singular: project}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: GPUs, type: string, jsonPath: .status.ensured.gpus}
        - {name: Used, type: string, jsonPath: .status.used.gpus}
        - {name: Borrowed, type: string, jsonPath: .status.borrowed.gpus}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Limit, type: string, jsonPath: .spec.limit.gpus, priority: 1}
        - {name: Parent, type: string, jsonPath: .spec.parent, priority: 1}
        - {name: Weight, type: number, jsonPath: .spec.weight, priority: 1}
        - {name: Min Run Seconds, type: integer, jsonPath: .spec.minRunSeconds, priority: 1}
        - {name: Idle Timeout Seconds, type: integer, jsonPath: .spec.idleTimeoutSeconds, priority: 1}
        - {name: Zones, type: string, jsonPath: .spec.zones, priority: 1}
        - {name: Description, type: string, jsonPath: .spec.description, priority: 1}
      schema:
        openAPIV3Schema:
          description: An ensured share of the cluster for the namespace of the same name.
          type: object
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
            spec:
              type: object
              properties:
                description: {type: string, maxLength: 1024}
                quota:
                  description: What is ensured. The project borrows more while it is idle.
                  type: object
                  properties:
                    {{- include "amvgpu.projectAmounts" . | nindent 20 }}
                limit:
                  description: The most that the project and its children may use, borrowed room included.
                  type: object
                  properties:
                    {{- include "amvgpu.projectAmounts" . | nindent 20 }}
                parent:
                  description: The Project out of whose quota this one's is taken.
                  type: string
                  maxLength: 63
                  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$'
                weight:
                  description: Its share of idle room under fair sharing, relative to its siblings. The default is 1.
                  type: number
                  minimum: 0
                  maximum: 1000000
                minRunSeconds:
                  description: Until a workload has run this long, only a project within its ensured quota may pre-empt it.
                  type: integer
                  minimum: 0
                  maximum: 31536000
                idleTimeoutSeconds:
                  description: A workload that has computed nothing for this long is pre-empted first, ensured or not, when another pod needs its room.
                  type: integer
                  minimum: 0
                  maximum: 31536000
                models:
                  description: How much of quota.gpus is ensured on each model, by a part of its name such as MI300X.
                  type: object
                  maxProperties: 16
                  additionalProperties: {{ include "amvgpu.quantity" "Physical cards." }}
                zones:
                  description: Its GPU pods run only on nodes whose zone label has one of these values.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: set
                  items: {type: string, minLength: 1, maxLength: 63}
                nodes:
                  description: Nodes whose GPUs serve this project only.
                  type: array
                  maxItems: 1024
                  x-kubernetes-list-type: set
                  items: {type: string, minLength: 1, maxLength: 253}
            status:
              type: object
              properties:
                ensured: {type: object, additionalProperties: {type: string}}
                used: {type: object, additionalProperties: {type: string}}
                borrowed: {type: object, additionalProperties: {type: string}}
                models:
                  description: Its ensured and used GPUs by model, once any Project names a model.
                  type: object
                  additionalProperties: {type: object, additionalProperties: {type: string}}
                running: {type: integer, description: "Workloads: pods, jobs and pod groups."}
                waiting: {type: integer}
                conditions: {{ include "amvgpu.conditions" . }}
{{- end }}
