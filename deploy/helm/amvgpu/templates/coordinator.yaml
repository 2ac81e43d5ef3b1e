{{- /* Replicas stay apart, and leave the GPU nodes' CPUs to GPU pods if there are other nodes. */ -}}
{{- define "amvgpu.coordinatorAffinity" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            {{- include "amvgpu.labels" (list . "coordinator") | nindent 12 }}
nodeAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 10
      preference:
        matchExpressions: [{key: amd.com/gpu.device-id, operator: DoesNotExist}]
{{- end -}}

{{- if eq .Values.mode "coordinator" -}}
{{- $coordinator := list . "coordinator" -}}
{{- $name := include "amvgpu.name" $coordinator -}}
{{- $values := .Values.coordinator -}}
{{- $scheduler := .Values.coordinator.kubeScheduler -}}
{{- $clusterVersion := regexFind "^v1[.][0-9]+([.][0-9]+)?" .Capabilities.KubeVersion.Version -}}
{{- if regexMatch "^v1[.][0-9]+$" $clusterVersion }}{{ $clusterVersion = print $clusterVersion ".0" }}{{ end -}}
{{- if not (or $scheduler.image.tag $clusterVersion) -}}
{{- fail (printf "cannot tell kube-scheduler's version from Kubernetes version %q; give --kube-version 1.MINOR.PATCH, or set coordinator.kubeScheduler.image.tag" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- $probes := include "amvgpu.port" (list . "probes") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
  annotations:
    amvgpu.io/elects: "true"
spec:
  replicas: {{ dig "replicas" 2 $values }}
  {{- $installed := (lookup "apps/v1" "Deployment" .Release.Namespace $name).metadata }}
  {{- if and $installed (not (hasKey ($installed.annotations | default dict) "amvgpu.io/elects")) }}
  # The installed pod ignores the Lease, and would book cards beside the new leader.
  strategy: {type: Recreate}
  {{- else if $values.hostNetwork }}
  # A further pod would need a further node, for its ports.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $coordinator | nindent 6 }}
  template:
    metadata:
      {{- $annotations := dict "amvgpu.io/scheduler-config" (include (print .Template.BasePath "/scheduler-config.yaml") . | sha256sum) }}
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "coordinator" "values" $values "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- $affinity := include "amvgpu.coordinatorAffinity" . | fromYaml }}
      {{- include "amvgpu.placement" (dict "root" . "values" $values "inherited" (include "amvgpu.inherit" .Values.tolerations) "priority" "system-cluster-critical" "affinity" $affinity) | nindent 6 }}
      {{- if $values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      securityContext:
        {{- include "amvgpu.coordinatorSecurity" . | nindent 8 }}
      containers:
        - name: coordinator
          {{- include "amvgpu.image" . | nindent 10 }}
          args:
            - coordinator
            - --log-level={{ .Values.logLevel }}
            - --delivery={{ include "amvgpu.delivery" . }}
            - --scheduler-name={{ $values.schedulerName }}
            - --own-namespace={{ .Release.Namespace }}
            - --lease-name={{ $name }}
            - --webhook-config={{ include "amvgpu.name" (list . "webhook") }}
            - --late-webhook-config={{ include "amvgpu.lateWebhookName" . }}
            - --webhook-address=:{{ include "amvgpu.port" (list . "webhook") }}
            - --probe-address=:{{ $probes }}
            - --extender-address=127.0.0.1:{{ include "amvgpu.port" (list . "extender") }}
            {{- /* Without --kube-version, `helm template` assumes v1.N.0 for its own N, and a chart cannot tell. */}}
            {{- if and (not $scheduler.image.tag) (hasSuffix ".0" $clusterVersion) }}
            - --correct-scheduler-image
            {{- end }}
            {{- if hasKey $values "acceptSchedulerNames" }}
            - {{ print "--accept-scheduler-names=" (join "," $values.acceptSchedulerNames) | quote }}
            {{- end }}
            {{- /* `helm upgrade --reuse-values` leaves out the values that are newer than the release. */}}
            {{- range $key, $flag := dict "nodeSchedulerPolicy" "node-scheduler-policy" "gpuSchedulerPolicy" "gpu-scheduler-policy" "computeSharing" "compute-sharing" "defaultGPUNum" "default-gpu" "defaultMemory" "default-mem" "defaultCores" "default-cores" "holdSeconds" "hold-seconds" "zoneLabel" "zone-label" "groupTimeoutSeconds" "group-timeout" "longestGraceSeconds" "longest-grace" }}
            {{- if hasKey $values $key }}
            - {{ printf "--%s=%v" $flag (get $values $key) | quote }}
            {{- end }}
            {{- end }}
            {{- /* Without `int`, Helm prints a million as 1e+06. */}}
            - --reserve-after={{ dig "reserveAfterSeconds" 300 $values | int }}
            - --fair-sharing={{ ($values.fairSharing).enabled | default false }}
            - --fair-sharing-half-life={{ ($values.fairSharing).halfLifeSeconds | int }}
            {{- if ($values.autoscaler).enabled }}
            - --autoscaler=true
            - --autoscaler-card-memory={{ $values.autoscaler.cardMemory | default 196608 | int }}
            {{- end }}
            {{- with include "amvgpu.furtherOwnerKinds" . | fromJsonArray }}
            - --owner-kinds={{ join "," . }}
            {{- end }}
            - --resource-naming-strategy={{ .Values.dp.resourceNamingStrategy | default "single" }}
            - --kueue={{ ($values.kueue).enabled | default false }}
            {{- if ($values.certManager).enabled }}
            - --cert-file=/etc/amvgpu/tls.crt
            - --key-file=/etc/amvgpu/tls.key
            {{- end }}
          env:
            - name: AMVGPU_POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: webhook, containerPort: {{ include "amvgpu.port" (list . "webhook") }} }
            - {name: probes, containerPort: {{ $probes }} }
          {{- include "amvgpu.probes" . | nindent 10 }}
          resources: {{ toJson .Values.coordinator.resources }}
          securityContext: {{ include "amvgpu.confined" . }}
          # The API server sends it pods until the Service's endpoints have caught up.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          {{- if ($values.certManager).enabled }}
          volumeMounts:
            - {name: certificate, mountPath: /etc/amvgpu, readOnly: true}
          {{- end }}
        - name: kube-scheduler
          image: {{ printf "%s:%v" $scheduler.image.repository ($scheduler.image.tag | default $clusterVersion) | quote }}
          command: [kube-scheduler, --config=/etc/scheduler/config.yaml, --secure-port=0]
          {{- with $scheduler.featureGates }}
          args:
            {{- range $gate, $on := . }}
            - {{ printf "--feature-gates=%s=%v" $gate $on | quote }}
            {{- end }}
          {{- end }}
          # Beside a failed coordinator it must give up the Lease, so that the other replica can lead.
          # It takes the Lease again until kubelet delays its restart, which needs quick failures.
          livenessProbe:
            httpGet: {path: /healthz, port: {{ $probes }} }
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson $scheduler.resources }}
          securityContext: {{ include "amvgpu.confined" . }}
          volumeMounts:
            - {name: scheduler-config, mountPath: /etc/scheduler, readOnly: true}
      volumes:
        {{- if ($values.certManager).enabled }}
        - name: certificate
          secret: {secretName: {{ include "amvgpu.name" (list . "webhook") }}-tls}
        {{- end }}
        - name: scheduler-config
          configMap: {name: {{ include "amvgpu.name" (list . "scheduler") }} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $coordinator | nindent 6 }}
{{- end }}
