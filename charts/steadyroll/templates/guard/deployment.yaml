{{- if include "steadyroll.guard.enabled" . -}}
{{- $guard := .Values.guard -}}
{{- $selector := include "steadyroll.guard.selectorLabels" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "steadyroll.guard.metadata" . | nindent 2 }}
spec:
  # Both act, and nothing is done twice. So one still frees stalled rollouts while the other's node is drained.
  replicas: {{ $guard.replicas }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- include "steadyroll.podMetadata" (dict "root" . "selector" $selector) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "steadyroll.guard.name" . }}
      {{- include "steadyroll.podSettings" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
      {{- /* An anti-affinity that parts the webhook's replicas would leave the guard in need of a node of its own. */}}
      {{- with pick (.Values.affinity | default dict) "nodeAffinity" }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: guard
          {{- include "steadyroll.containerSettings" . | nindent 10 }}
          {{- include "steadyroll.probes" . | nindent 10 }}
          args:
            - guard
            - --policy=/etc/steadyroll/policy/policy.yaml
            - {{ printf "--host=%s" .Values.listen.address | quote }}
            - --metrics-port={{ .Values.listen.metricsPort }}
            {{- range include "steadyroll.excludedNamespaces" . | fromJsonArray }}
            - --exclude-namespace={{ . }}
            {{- end }}
            {{- if not (include "steadyroll.guard.acts" .) }}
            - --dry-run
            {{- end }}
            {{- range $guard.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.listen.metricsPort }}
          resources:
            {{- toYaml $guard.resources | nindent 12 }}
          volumeMounts:
            - name: policy
              mountPath: /etc/steadyroll/policy
              readOnly: true
      volumes:
        - name: policy
          configMap:
            name: {{ include "steadyroll.fullname" . }}-policy
{{- end }}
