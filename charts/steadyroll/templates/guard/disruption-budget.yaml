{{- if and (include "steadyroll.guard.enabled" .) .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "steadyroll.guard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "steadyroll.guard.selectorLabels" . | nindent 6 }}
{{- end }}
