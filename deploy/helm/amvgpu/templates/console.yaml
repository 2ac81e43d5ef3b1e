{{- $values := .Values.console | default dict -}}
{{- if $values.enabled -}}
{{- $console := list . "console" -}}
{{- $name := include "amvgpu.name" $console -}}
{{- $oidc := $values.oidc | default dict -}}
{{- $proxy := $values.proxy | default dict -}}
{{- $kubeconfig := $values.kubeconfig | default dict -}}
{{- $scopes := dig "scopes" (list "email") $oidc -}}
{{- if ne .Values.mode "coordinator" }}{{ fail "console.enabled needs mode=coordinator" }}{{ end -}}
{{- $url := required "console.enabled needs console.url, the address at which browsers reach it" $values.url | trimSuffix "/" -}}
{{- $issuer := required "console.enabled needs console.oidc.issuer, which the API server must trust" $oidc.issuer -}}
{{- $client := required "console.enabled needs console.oidc.clientId, which the API server must accept as an audience" $oidc.clientId -}}
{{- $secret := required "console.enabled needs console.oidc.existingSecret, a Secret with the keys client-secret and cookie-secret" $oidc.existingSecret -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "amvgpu.metadata" $console | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  # To find a member's projects. Everything else is done with the viewer's own token.
  - {apiGroups: [amvgpu.io], resources: [projects], verbs: [list]}
  {{- if include "amvgpu.onOpenShift" . }}
  - {{ include "amvgpu.sccRule" "nonroot-v2" }}
  {{- end }}
---
{{ include "amvgpu.binding" (append $console $name) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "amvgpu.metadata" $console | nindent 2 }}
spec:
  replicas: {{ dig "replicas" 1 $values }}
  selector:
    matchLabels:
      {{- include "amvgpu.labels" $console | nindent 6 }}
  template:
    metadata:
      {{- include "amvgpu.podMetadata" (dict "root" . "component" "console" "values" $values) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- include "amvgpu.placement" (dict "root" . "values" $values "inherited" (include "amvgpu.inherit" .Values.tolerations)) | nindent 6 }}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        # It listens on the pod's loopback, so only the proxy can reach it.
        - name: console
          {{- include "amvgpu.image" . | nindent 10 }}
          command: [kubectl-amvgpu]
          args:
            - console
            - --port=9397
            - {{ print "--issuer=" $issuer | quote }}
            - {{ print "--client-id=" ($kubeconfig.clientId | default $client) | quote }}
            {{- with $kubeconfig.server }}
            - {{ print "--server=" . | quote }}
            {{- end }}
            {{- range $scopes }}
            - {{ print "--scope=" . | quote }}
            {{- end }}
          resources: {{ toJson (dig "resources" dict $values) }}
          securityContext: {{ include "amvgpu.confined" . }}
        - name: proxy
          image: {{ printf "%s:%v" (dig "image" "repository" "quay.io/oauth2-proxy/oauth2-proxy" $proxy) (dig "image" "tag" "v7.15.1" $proxy) | quote }}
          args:
            - --http-address=:4180
            - --upstream=http://127.0.0.1:9397
            - --upstream-timeout=60s
            - --provider=oidc
            - {{ print "--oidc-issuer-url=" $issuer | quote }}
            - {{ print "--client-id=" $client | quote }}
            - {{ print "--scope=" (prepend $scopes "openid" | uniq | join " ") | quote }}
            - {{ print "--redirect-url=" $url "/oauth2/callback" | quote }}
            - --code-challenge-method=S256
            - --pass-authorization-header
            - --pass-basic-auth=false
            - --skip-provider-button
            - --api-route=^/api/
            # The page itself holds no data. It starts the login, so that a link keeps its fragment.
            - --skip-auth-route=GET=^/(healthz|app[.]js|app[.]css|icon[.]svg)?$
            - --request-logging=false
            # Anyone may log in. Their Kubernetes rights decide what they see.
            - --email-domain=*
            - --cookie-name=amvgpu
            - --cookie-samesite=lax
            - --cookie-secure={{ hasPrefix "https://" $url }}
            - --cookie-refresh=2m
            - --cookie-expire=12h
            {{- if $oidc.caConfigMap }}
            - --provider-ca-file=/etc/issuer/ca.crt
            {{- end }}
            {{- range $proxy.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: OAUTH2_PROXY_CLIENT_SECRET
              valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: client-secret}}
            - name: OAUTH2_PROXY_COOKIE_SECRET
              valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: cookie-secret}}
          ports:
            - {name: http, containerPort: 4180}
          # Through the proxy, so that it covers both containers.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
          resources: {{ toJson (dig "resources" dict $proxy) }}
          securityContext: {{ include "amvgpu.confined" . }}
      {{- with $oidc.caConfigMap }}
          volumeMounts:
            - {name: issuer, mountPath: /etc/issuer, readOnly: true}
      volumes:
        - name: issuer
          configMap: {name: {{ quote . }} }
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "amvgpu.metadata" $console | nindent 2 }}
spec:
  selector:
    {{- include "amvgpu.labels" $console | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
  # Each replica keeps its own copy of what a viewer sees.
  sessionAffinity: ClientIP
{{- end }}
