{{- $plugin := list . "plugin" -}}
{{- $dp := .Values.dp -}}
{{- $exporter := dig "exporterSocketDir" "/var/lib/amd-metrics-exporter" $dp -}}
{{- /* Pods keep their delivery when it changes, so the DRA driver's folders are there under both. */ -}}
{{- $hasDriver := eq .Values.mode "coordinator" -}}
{{- $runtime := and (include "amvgpu.isDra" .) (dig "runtimeSocket" "/run/containerd/containerd.sock" $dp) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "amvgpu.metadata" $plugin | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $plugin | nindent 6 }}
  updateStrategy:
    {{- toYaml $dp.updateStrategy | nindent 4 }}
  template:
    metadata:
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "plugin" "values" $dp) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "amvgpu.name" $plugin }}
      hostPID: true  # KFD counts memory by the node's process ids
      enableServiceLinks: false
      {{- $selector := ternary .Values.node_selector dict (.Values.node_selector_enabled | default false) }}
      {{- include "amvgpu.placement" (dict "root" . "values" $dp "inherited" (toJson .Values.tolerations) "priority" "system-node-critical" "selector" $selector) | nindent 6 }}
      containers:
        - name: plugin
          {{- include "amvgpu.image" . | nindent 10 }}
          args:
            - plugin
            - --log-level={{ .Values.logLevel }}
            - --delivery={{ include "amvgpu.delivery" . }}
            - {{ print "--runtime-socket=" (and $runtime (print "/host/runtime/" (base $runtime))) | quote }}
            - --allocator-policy={{ $dp.allocatorPolicy }}
            - --pulse={{ $dp.healthPulse }}
            - --dmem-backend={{ $dp.dmemBackend }}
            - --dmem-headroom={{ int $dp.dmemHeadroom }}
            - --musl-fail-closed={{ $dp.muslFailClosed.enabled }}
            {{- if and (dig "supervise" true $dp) (not (include "amvgpu.isDra" .)) }}
            - --supervise
            {{- end }}
            {{- if not (dig "blockScaleDown" true $dp) }}
            - --block-scale-down=false
            {{- end }}
            - --hip-log-level={{ $dp.hipLogLevel }}
            - {{ printf "--state-dir=%s" $dp.stateDir | quote }}
            {{- if $hasDriver }}
            - {{ print "--claim-files-dir=" (include "amvgpu.claimFilesDir" .) | quote }}
            {{- end }}
            - --cgroup-root=/host/cgroup
            {{- /* `helm upgrade --reuse-values` leaves out the values that are newer than the release. */}}
            - --ecc-threshold={{ int $dp.eccThreshold }}
            - --visible-devices-env={{ dig "visibleDevicesEnv" true $dp }}
            - --queue-save-areas={{ $dp.queueSaveAreas | default "host" }}
            - --reset-events={{ dig "resetEvents" true $dp }}
            - --exporter-socket={{ if $exporter }}/host/exporter/amdgpu_device_metrics_exporter_grpc.socket{{ end }}
            - {{ print "--compute-partition=" ($dp.computePartition | default "") | quote }}
            {{- range $node, $modes := $dp.nodePartitions }}
            - {{ printf "--node-partitions=%s:%s" $node $modes | quote }}
            {{- end }}
            - --partition-eviction={{ $dp.partitionEviction | default false }}
            - --node-labels={{ dig "enabled" true (.Values.labeller | default dict) }}
            {{- if $dp.cdi.enabled }}
            - --cdi-spec-dir=/host/cdi
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: AMVGPU_OWN_NAMESPACE, value: {{ quote .Release.Namespace }} }
            # Not flags, so that `kubectl exec ... amvgpud inspect` has them too.
            - {name: AMVGPU_MODE, value: {{ quote .Values.mode }} }
            - {name: AMVGPU_SPLIT_COUNT, value: {{ quote $dp.splitCount }} }
            - {name: AMVGPU_EXCLUDE_GPUS, value: {{ join "," $dp.excludeGPUs | quote }} }
            - {name: AMVGPU_RESERVED_MEMORY, value: {{ kindIs "string" $dp.reservedMemory | ternary $dp.reservedMemory (int $dp.reservedMemory) | quote }} }
            - {name: AMVGPU_OPERATING_MODE, value: {{ $dp.operatingMode | default "" | quote }} }
            - {name: AMVGPU_RESOURCE_NAMING_STRATEGY, value: {{ $dp.resourceNamingStrategy | default "single" }} }
            - {name: AMVGPU_DEV_ROOT, value: /host/dev}
          ports:
            - {name: probes, containerPort: 9394}
          {{- include "amvgpu.probes" . | nindent 10 }}
          resources: {{ toJson $dp.resources }}
          {{- if eq .Values.mode "coordinator" }}
          # The coordinator now binds nothing here, and the pods that it has bound still arrive.
          lifecycle:
            preStop: {sleep: {seconds: 2}}
          {{- end }}
          securityContext:
            privileged: true  # KFD hides a GPU from a process that may not open its render node
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            - {name: plugins-registry, mountPath: /var/lib/kubelet/plugins_registry{{ if not $hasDriver }}, readOnly: true{{ end }}}
            - {name: state, mountPath: {{ quote $dp.stateDir }} }
            # A container's own /dev never shows a driver that loads later.
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: cgroup, mountPath: /host/cgroup}
            - {name: sys, mountPath: /sys}  # writable, for partition switches
            {{- if $exporter }}
            - {name: exporter, mountPath: /host/exporter, readOnly: true}
            {{- end }}
            {{- if $dp.cdi.enabled }}
            - {name: cdi, mountPath: /host/cdi}
            {{- end }}
            {{- if $hasDriver }}
            - {name: claims-cdi, mountPath: /var/run/cdi}
            - {name: claim-files, mountPath: {{ include "amvgpu.claimFilesDir" . | quote }} }
            {{- end }}
            {{- if $runtime }}
            - {name: runtime, mountPath: /host/runtime, readOnly: true}
            {{- end }}
      volumes:
        - name: device-plugins
          hostPath: {path: {{ include "amvgpu.devicePluginDir" . }}, type: Directory}
        {{- range list "pod-resources" "plugins_registry" }}
        - name: {{ replace "_" "-" . }}
          hostPath: {path: {{ printf "%s/%s" $dp.kubeletDir . | quote }}, type: Directory}
        {{- end }}
        - name: state
          hostPath: {path: {{ quote $dp.stateDir }}, type: DirectoryOrCreate}
        - name: dev
          hostPath: {path: /dev}
        - name: sys
          hostPath: {path: /sys}
        {{- if $exporter }}
        - name: exporter
          hostPath: {path: {{ quote $exporter }}, type: DirectoryOrCreate}
        {{- end }}
        - name: cgroup
          hostPath: {path: {{ quote $dp.cgroupRoot }}, type: Directory}
        {{- if $dp.cdi.enabled }}
        - name: cdi
          hostPath: {path: {{ quote $dp.cdi.specDir }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if $hasDriver }}
        - name: claims-cdi
          hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}
        - name: claim-files
          hostPath: {path: {{ include "amvgpu.claimFilesDir" . | quote }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if $runtime }}
        # The folder, because the socket may be absent, and is replaced when the runtime restarts.
        - name: runtime
          hostPath: {path: {{ dir $runtime | quote }}, type: DirectoryOrCreate}
        {{- end }}
