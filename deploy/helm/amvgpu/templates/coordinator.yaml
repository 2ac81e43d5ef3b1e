{{- if eq .Values.mode "coordinator" -}}
{{- $coordinator := list . "coordinator" -}}
{{- $name := include "amvgpu.name" $coordinator -}}
{{- $values := .Values.coordinator -}}
{{- $scheduler := .Values.coordinator.kubeScheduler -}}
{{- $clusterVersion := regexFind "^v[0-9]+\\.[0-9]+\\.[0-9]+" .Capabilities.KubeVersion.Version -}}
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
      labels:
        {{- include "amvgpu.labels" $coordinator | nindent 8 }}
        app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
      annotations:
        amvgpu.io/scheduler-config: {{ include (print .Template.BasePath "/scheduler-config.yaml") . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "amvgpu.labels" $coordinator | nindent 20 }}
      containers:
        - name: coordinator
          {{- include "amvgpu.image" . | nindent 10 }}
          args:
            - coordinator
            - --log-level={{ .Values.logLevel }}
            - --scheduler-name={{ $values.schedulerName }}
            - --own-namespace={{ .Release.Namespace }}
            - --lease-name={{ $name }}
            - --webhook-config={{ include "amvgpu.name" (list . "webhook") }}
            {{- /* `helm upgrade --reuse-values` leaves out the values that are newer than the release. */}}
            {{- range $key, $flag := dict "nodeSchedulerPolicy" "node-scheduler-policy" "gpuSchedulerPolicy" "gpu-scheduler-policy" "computeSharing" "compute-sharing" "defaultGPUNum" "default-gpu" "defaultMemory" "default-mem" "defaultCores" "default-cores" "holdSeconds" "hold-seconds" "zoneLabel" "zone-label" "groupTimeoutSeconds" "group-timeout" "longestGraceSeconds" "longest-grace" }}
            {{- if hasKey $values $key }}
            - {{ printf "--%s=%v" $flag (get $values $key) | quote }}
            {{- end }}
            {{- end }}
            - --resource-naming-strategy={{ .Values.dp.resourceNamingStrategy | default "single" }}
            - --kueue={{ ($values.kueue).enabled | default false }}
            {{- if ($values.certManager).enabled }}
            - --cert-file=/etc/amvgpu/tls.crt
            - --key-file=/etc/amvgpu/tls.key
            {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: probes, containerPort: 9395}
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
          # Beside a failed coordinator it must give up the Lease, so that the other replica can lead.
          # It takes the Lease again until kubelet delays its restart, which needs quick failures.
          livenessProbe:
            httpGet: {path: /healthz, port: 9395}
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
