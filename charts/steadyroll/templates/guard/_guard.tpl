{{- define "steadyroll.guard.name" -}}
{{- include "steadyroll.fullname" . }}-guard
{{- end -}}

{{/* A name of its own: the webhook's selectors cannot change, and would match any pod that only had more labels. */}}
{{- define "steadyroll.guard.selectorLabels" -}}
app.kubernetes.io/name: steadyroll-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "steadyroll.guard.labels" -}}
{{ include "steadyroll.guard.selectorLabels" . }}
{{ include "steadyroll.releaseLabels" . }}
{{- end -}}

{{- define "steadyroll.guard.metadata" -}}
name: {{ include "steadyroll.guard.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "steadyroll.guard.labels" . | nindent 2 }}
{{- end -}}

{{/* "true" or empty, as is the next. */}}
{{- define "steadyroll.guard.enabled" -}}
{{- if .Values.guard.enabled }}true{{ end -}}
{{- end -}}

{{- define "steadyroll.guard.acts" -}}
{{- if not .Values.dryRun }}{{ include "steadyroll.canFence" . }}{{ end -}}
{{- end -}}
