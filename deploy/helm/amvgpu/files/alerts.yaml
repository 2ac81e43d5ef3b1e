groups:
  - name: amvgpu
    rules:
      - alert: AmdGpuUnhealthy
        expr: amvgpu_card_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: GPU {{ $labels.address }} on {{ $labels.node }} is unhealthy and takes no pods.
      - alert: AmdGpuCorrectableErrors
        expr: sum by (node, address) (increase(amvgpu_card_errors_total{kind="correctable"}[1h])) > 100
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.address }} on {{ $labels.node }} corrects many errors, and may fail soon.
      - alert: AmdGpuThrottling
        expr: increase(amvgpu_card_events_total{event="thermal_throttle"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.address }} on {{ $labels.node }} keeps slowing down for heat.
      - alert: AmdGpuPartitionStuck
        expr: max by (node, address, wanted) (amvgpu_card_partition_phase{phase!="Applied"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: GPU {{ $labels.address }} on {{ $labels.node }} has not reached {{ $labels.wanted }} in an hour.
      - alert: AmdGpuPartitionsMissing
        expr: amvgpu_card_missing_partitions > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The driver does not list all partitions of GPU {{ $labels.address }} on {{ $labels.node }}.
      - alert: AmdGpuUnbookedUse
        expr: amvgpu_unbooked_memory_bytes > 1073741824
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Processes outside any pod hold GPU memory on {{ $labels.node }} that pods may be promised.
      - alert: AmdGpuContainerOverLimit
        expr: hami_vgpu_memory_used_bytes > hami_vgpu_memory_limit_bytes
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Pod {{ $labels.namespace }}/{{ $labels.pod }} holds more GPU memory than its limit.
      - alert: AmvgpuAllocateFailing
        expr: increase(amvgpu_allocate_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The plugin on {{ $labels.node }} has refused a pod. The pod's events say why.
      - alert: AmvgpuPluginNotReady
        expr: amvgpu_plugin_ready == 0 and on (node) amvgpu_gpu_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The plugin on {{ $labels.node }} has GPUs and does not serve them.
      - alert: AmvgpuNoLeader
        expr: sum(amvgpu_coordinator_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads, so no GPU pod is placed.
      - alert: AmvgpuProjectStarved
        expr: amvgpu_project_starved == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A workload of project {{ $labels.project }} waits although it is within the ensured quota.
      - alert: AmvgpuDown
        expr: up{job=~"amvgpu-(plugin|coordinator)-metrics"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pod {{ $labels.pod }} of amvgpu does not answer.
      - alert: AmvgpuCacheStale
        expr: amvgpu_cache_stale == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Pod {{ $labels.pod }} of amvgpu cannot follow the cluster's {{ $labels.kind }} objects. Its log says why.
