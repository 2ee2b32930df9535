{{- include "steadyroll.checkValues" . -}}
{{- $name := include "steadyroll.fullname" . -}}
{{- $own := (.Files.Get "program.json" | fromJson).ownShutdown -}}
{{- $selfManaged := eq .Values.certificates.mode "selfManaged" -}}
{{- $topologyKeys := list "kubernetes.io/hostname" -}}
{{- if .Values.spreadAcrossZones -}}
{{- $topologyKeys = append $topologyKeys "topology.kubernetes.io/zone" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "steadyroll.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network, a new replica may need the ports that an old one holds. */}}
      maxSurge: {{ if .Values.hostNetwork }}0{{ else }}1{{ end }}
      maxUnavailable: {{ if .Values.hostNetwork }}1{{ else }}0{{ end }}
  selector:
    matchLabels:
      {{- include "steadyroll.selectorLabels" . | nindent 6 }}
  {{- /* Nothing in the template depends on the policy, so that a change to the policy restarts no pod. */}}
  template:
    metadata:
      {{- include "steadyroll.podMetadata" (dict "root" . "selector" (include "steadyroll.selectorLabels" .)) | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "steadyroll.podSettings" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      terminationGracePeriodSeconds: {{ $own.graceSeconds }}
      topologySpreadConstraints:
        {{- range $topologyKeys }}
        - maxSkew: 1
          topologyKey: {{ . }}
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "steadyroll.selectorLabels" $ | nindent 14 }}
          matchLabelKeys: [pod-template-hash]
        {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: steadyroll
          {{- include "steadyroll.containerSettings" . | nindent 10 }}
          {{- include "steadyroll.probes" . | nindent 10 }}
          args:
            - serve
            - --policy=/etc/steadyroll/policy/policy.yaml
            - {{ printf "--host=%s" .Values.listen.address | quote }}
            - --port={{ .Values.listen.port }}
            - --metrics-port={{ .Values.listen.metricsPort }}
            {{- if $selfManaged }}
            - --cert-secret={{ include "steadyroll.certificateSecret" . }}
            - --cert-lifetime={{ .Values.certificates.selfManaged.lifetime }}
            - --ca-lifetime={{ .Values.certificates.selfManaged.caLifetime }}
            - --service={{ $name }}
            - --webhook-configuration={{ $name }}
            - --namespace={{ .Release.Namespace }}
            {{- else }}
            - --cert-dir=/etc/steadyroll/tls
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.listen.port }}
            - name: metrics
              containerPort: {{ .Values.listen.metricsPort }}
          {{- /* An API server before 1.30 rejects the hook. There, only the program's own pause after SIGTERM is left. */}}
          {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
          lifecycle:
            preStop:
              sleep:
                seconds: {{ $own.preStopSeconds }}
          {{- end }}
          resources:
            {{- .Values.resources | default dict | toYaml | nindent 12 }}
          {{- /* Whole directories: a kubelet never updates a subPath mount. */}}
          volumeMounts:
            - name: policy
              mountPath: /etc/steadyroll/policy
              readOnly: true
            {{- if not $selfManaged }}
            - name: tls
              mountPath: /etc/steadyroll/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ $name }}-policy
        {{- if not $selfManaged }}
        - name: tls
          secret:
            secretName: {{ include "steadyroll.certificateSecret" . | quote }}
        {{- end }}
