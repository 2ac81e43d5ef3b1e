{{- if eq .Values.mode "coordinator" -}}
{{- $coordinator := list . "coordinator" -}}
{{- $scheduler := .Values.coordinator.kubeScheduler -}}
{{- $clusterVersion := regexFind "^v[0-9]+\\.[0-9]+\\.[0-9]+" .Capabilities.KubeVersion.Version -}}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "amvgpu.metadata" $coordinator | nindent 2 }}
spec:
  # Never two at once: each would book cards on its own.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $coordinator | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "amvgpu.labels" $coordinator | nindent 8 }}
      annotations:
        amvgpu.io/scheduler-config: {{ include (print .Template.BasePath "/scheduler-config.yaml") . | sha256sum | quote }}
        amvgpu.io/webhook-certificate: {{ (include "amvgpu.certificate" . | fromJson).cert | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "amvgpu.name" $coordinator }}
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          {{- include "amvgpu.image" . | nindent 10 }}
          args:
            - coordinator
            - --log-level={{ .Values.logLevel }}
            - --scheduler-name={{ .Values.coordinator.schedulerName }}
            - --cert-file=/etc/amvgpu/tls.crt
            - --key-file=/etc/amvgpu/tls.key
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: probes, containerPort: 9395}
          {{- include "amvgpu.probes" . | nindent 10 }}
          resources: {{ toJson .Values.coordinator.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts:
            - {name: certificate, mountPath: /etc/amvgpu, readOnly: true}
        - name: kube-scheduler
          image: {{ printf "%s:%v" $scheduler.image.repository ($scheduler.image.tag | default $clusterVersion) | quote }}
          command: [kube-scheduler, --config=/etc/scheduler/config.yaml, --secure-port=0]
          resources: {{ toJson $scheduler.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts:
            - {name: scheduler-config, mountPath: /etc/scheduler, readOnly: true}
      volumes:
        - name: certificate
          secret: {secretName: {{ include "amvgpu.name" (list . "webhook") }} }
        - name: scheduler-config
          configMap: {name: {{ include "amvgpu.name" (list . "scheduler") }} }
{{- end }}
