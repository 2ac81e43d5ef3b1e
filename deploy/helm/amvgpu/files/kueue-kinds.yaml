# The schemas of templates/kueue-crds.yaml.
parts:
  text: &text {type: string, maxLength: 253}
  count: &count {type: integer}
  labels: &labels {type: object, maxProperties: 8, additionalProperties: {type: string}}
  quantity: &quantity {{ include "amvgpu.quantity" "A quantity." }}
  conditions: &conditions {{ include "amvgpu.conditions" . }}
  # Kept as written. A queue that needs one of these says so in its status.
  unsupported: &unsupported {type: object, x-kubernetes-preserve-unknown-fields: true}
  fairSharing: &fairSharing
    type: object
    properties:
      weight: {{ include "amvgpu.quantity" "Its share of idle quota under fair sharing, relative to its siblings. Default: 1." }}
  stopPolicy: &stopPolicy {type: string, enum: [None, Hold, HoldAndDrain], default: None}
  taint: &taint
    key: {type: string, maxLength: 317}
    value: *text
    effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute, ""]}
  resourceGroups: &resourceGroups
    type: array
    maxItems: 16
    items:
      type: object
      required: [coveredResources, flavors]
      properties:
        coveredResources: {type: array, minItems: 1, maxItems: 64, items: {type: string, maxLength: 317}}
        flavors:
          type: array
          minItems: 1
          maxItems: 64
          items:
            type: object
            required: [name, resources]
            properties:
              name: *text
              resources:
                type: array
                maxItems: 64
                items:
                  type: object
                  required: [name, nominalQuota]
                  properties:
                    name: {type: string, maxLength: 317}
                    nominalQuota: *quantity
                    borrowingLimit: *quantity
                    lendingLimit: *quantity
  usage: &usage
    type: array
    items:
      type: object
      properties:
        name: *text
        resources:
          type: array
          items: {type: object, properties: {name: {type: string}, total: *quantity, borrowed: *quantity}}
  status: &status
    pendingWorkloads: *count
    reservingWorkloads: *count
    admittedWorkloads: *count
    flavorsReservation: *usage
    flavorsUsage: *usage
    conditions: *conditions

kinds:
  - names: {kind: ResourceFlavor, plural: resourceflavors, shortNames: [rf, flavor, flavors]}
    scope: Cluster
    properties:
      spec:
        type: object
        properties:
          nodeLabels: *labels
          topologyName: *text
          nodeTaints:
            type: array
            maxItems: 8
            items:
              type: object
              required: [key, effect]
              properties: {<<: *taint, timeAdded: *text}
          tolerations:
            type: array
            maxItems: 8
            items:
              type: object
              properties:
                <<: *taint
                operator: {type: string, enum: [Equal, Exists]}
                tolerationSeconds: *count

  - names: {kind: Cohort, plural: cohorts, shortNames: [co]}
    scope: Cluster
    properties:
      spec:
        type: object
        properties: {parentName: *text, resourceGroups: *resourceGroups, fairSharing: *fairSharing}

  - names: {kind: ClusterQueue, plural: clusterqueues, shortNames: [cq]}
    scope: Cluster
    columns:
      - {name: Cohort, type: string, jsonPath: .spec.cohortName}
      - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
      - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
      - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
    properties:
      spec:
        type: object
        properties:
          cohort: *text
          cohortName: *text
          resourceGroups: *resourceGroups
          queueingStrategy: {type: string, enum: [StrictFIFO, BestEffortFIFO], default: BestEffortFIFO}
          stopPolicy: *stopPolicy
          namespaceSelector:
            type: object
            x-kubernetes-map-type: atomic
            properties:
              matchLabels: {type: object, additionalProperties: {type: string}}
              matchExpressions:
                type: array
                items:
                  type: object
                  required: [key, operator]
                  properties:
                    key: {type: string}
                    operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                    values: {type: array, items: *text}
          flavorFungibility:
            type: object
            properties:
              whenCanBorrow: {type: string, enum: [MayStopSearch, Borrow, TryNextFlavor]}
              whenCanPreempt: {type: string, enum: [MayStopSearch, Preempt, TryNextFlavor]}
              preference: {type: string, enum: [BorrowingOverPreemption, PreemptionOverBorrowing]}
          preemption:
            type: object
            properties:
              withinClusterQueue: {type: string, enum: [Never, LowerPriority, LowerOrNewerEqualPriority]}
              reclaimWithinCohort: {type: string, enum: [Never, LowerPriority, Any]}
              borrowWithinCohort:
                type: object
                properties:
                  policy: {type: string, enum: [Never, LowerPriority]}
                  maxPriorityThreshold: *count
          admissionChecks: {type: array, items: *text}
          admissionChecksStrategy: *unsupported
          admissionScope: *unsupported
          fairSharing: *fairSharing
      status: {type: object, properties: *status}

  - names: {kind: LocalQueue, plural: localqueues, shortNames: [lq, queue, queues]}
    scope: Namespaced
    columns:
      - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
      - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
      - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
    properties:
      spec:
        type: object
        properties:
          clusterQueue:
            <<: *text
            x-kubernetes-validations:
              - {rule: self == oldSelf, message: it cannot be changed; create another LocalQueue}
          stopPolicy: *stopPolicy
          fairSharing: *unsupported
      status:
        type: object
        properties: {<<: *status, flavorUsage: *usage}

  - names: {kind: WorkloadPriorityClass, plural: workloadpriorityclasses, shortNames: [wpc]}
    scope: Cluster
    columns:
      - {name: Value, type: integer, jsonPath: .value}
    properties:
      value: {type: integer, format: int32}
      description: {type: string}
