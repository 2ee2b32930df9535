{{/* What the chart's pods have in common. */}}

{{/* Takes `root`, and `selector` as YAML. */}}
{{- define "steadyroll.podMetadata" -}}
labels:
  {{- merge (fromYaml .selector) (.root.Values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .root.Values.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "steadyroll.podSettings" -}}
enableServiceLinks: false
{{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext:
  {{- .Values.podSecurityContext | default dict | toYaml | nindent 2 }}
{{- end -}}

{{- define "steadyroll.containerSettings" -}}
{{- $image := .Values.image -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion | toString) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- with .Values.extraEnv }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- .Values.securityContext | default dict | toYaml | nindent 2 }}
{{- end -}}

{{- define "steadyroll.probes" -}}
# On a starved node a restart only adds load, so it takes five minutes with no answer to cause one.
# Readiness takes a replica that hangs out of service long before.
startupProbe:
  httpGet: { path: /healthz, port: metrics }
  periodSeconds: 1
  timeoutSeconds: 15
  failureThreshold: 300
livenessProbe:
  httpGet: { path: /healthz, port: metrics }
  periodSeconds: 20
  timeoutSeconds: 15
  failureThreshold: 15
readinessProbe:
  httpGet: { path: /readyz, port: metrics }
  periodSeconds: 2
  timeoutSeconds: 3
{{- end -}}

{{/* Of a NetworkPolicy. */}}
{{- define "steadyroll.egress" -}}
egress:
  - ports:
      {{- range .Values.networkPolicy.apiServerPorts }}
      - port: {{ . }}
      {{- end }}
  # Some clusters give pods a name, not an address, for the API server.
  - ports:
      - { port: 53, protocol: UDP }
      - { port: 53, protocol: TCP }
{{- end -}}
