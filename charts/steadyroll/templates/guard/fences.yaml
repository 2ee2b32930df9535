{{- /* The guard sends only its annotation, but a policy sees the write after the webhook has acted on it. */ -}}
{{- define "steadyroll.guard.workloadFence" -}}
{{- $annotations := (.Files.Get "program.json" | fromJson).annotations -}}
name: {{ include "steadyroll.guard.name" . }}-apps
account: {{ include "steadyroll.guard.name" . }}
group: apps
resources: [deployments, daemonsets]
operations: [UPDATE]
modes: [enforce]
mayChange:
  - [metadata, annotations, {{ $annotations.guard }}]
  - [metadata, annotations, {{ $annotations.record }}]
  - [spec, strategy, rollingUpdate, maxSurge]
  - [spec, strategy, rollingUpdate, maxUnavailable]
  - [spec, updateStrategy, rollingUpdate, maxSurge]
  - [spec, updateStrategy, rollingUpdate, maxUnavailable]
{{- end -}}

{{- define "steadyroll.guard.eventFence" -}}
{{- $program := .Files.Get "program.json" | fromJson -}}
{{- $modes := keys $program.routes | sortAlpha -}}
{{- include "steadyroll.eventFence" (dict "account" (include "steadyroll.guard.name" .) "component" $program.guardComponent "modes" $modes) -}}
{{- end -}}

{{- define "steadyroll.guard.podFence" -}}
{{- include "steadyroll.holds.handBackFence" (dict "root" . "account" (include "steadyroll.guard.name" .) "suffix" "-pods") -}}
{{- end -}}

{{- if and (include "steadyroll.guard.enabled" .) (include "steadyroll.canFence" .) -}}
{{- range list "steadyroll.guard.workloadFence" "steadyroll.guard.eventFence" "steadyroll.guard.podFence" }}
---
{{ include "steadyroll.fence" (dict "root" $ "fence" (include . $)) }}
{{- end }}
{{- end }}
