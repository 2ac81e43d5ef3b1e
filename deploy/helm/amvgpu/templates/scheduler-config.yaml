{{- if eq .Values.mode "coordinator" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "amvgpu.metadata" (list . "scheduler") | nindent 2 }}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceNamespace: {{ quote .Release.Namespace }}
      resourceName: {{ include "amvgpu.name" (list . "coordinator") }}
    clientConnection: {qps: 500, burst: 1000}
    # A sample is drawn before the extender is asked, and may miss the only free card.
    percentageOfNodesToScore: 100
    profiles:
      {{- /* Waiting pods keep their profile when the delivery changes, so both are always there. */}}
      {{- range $suffix := list "" "-claims" }}
      - schedulerName: {{ print $.Values.coordinator.schedulerName $suffix | quote }}
        plugins:
          {{- if and (not $suffix) (include "amvgpu.isDra" $) }}
          # The coordinator allocates our claims. Pods with other drivers' claims get the next profile.
          multiPoint:
            disabled: [{name: DynamicResources}]
          {{- end }}
          # These would spread pods over nodes against the node policy.
          score:
            disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
        pluginConfig:
          - {name: PodTopologySpread, args: {defaultingType: List}}
      {{- end }}
    extenders:
      - urlPrefix: http://127.0.0.1:{{ include "amvgpu.port" (list . "extender") }}
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 1  # low, so that a pod's preferred affinities win
        nodeCacheCapable: true
        httpTimeout: 30s
        managedResources:
          # The extender checks the node's allocatable itself. A slice that kube-scheduler had
          # rejected for it would not be tried again when it rises.
          - {name: amd.com/gpu, ignoredByScheduler: true}
          - {name: amd.com/gpumem, ignoredByScheduler: true}
          - {name: amd.com/gpumem-percentage, ignoredByScheduler: true}
          - {name: amd.com/gpucores, ignoredByScheduler: true}
          # The webhook's marks on pods that get their GPUs through DRA. No node has them.
          - {name: amvgpu.io/gpu, ignoredByScheduler: true}
          - {name: amvgpu.io/claims, ignoredByScheduler: true}
{{- end }}
