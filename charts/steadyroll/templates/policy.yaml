{{- include "steadyroll.checkPolicy" . -}}
{{- $header := (.Files.Get "program.json" | fromJson).policyHeader -}}
{{- $policy := deepCopy (.Values.policy | default dict) -}}
{{- /* Only the guard can end the flood of pods that surge causes on a node which rejects a DaemonSet's pods. */ -}}
{{- $defaults := $policy.defaults | default dict -}}
{{- $surge := $defaults.surge | default dict -}}
{{- $neverActs := eq (toString ($defaults.guard | default dict).stalledSeconds) "0" -}}
{{- $guardActs := and (include "steadyroll.guard.enabled" .) (include "steadyroll.canFence" .) (not $neverActs) -}}
{{- if not (or $guardActs (hasKey $surge "daemonSet")) -}}
{{- $_ := set $policy "defaults" (set $defaults "surge" (set $surge "daemonSet" 0)) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "steadyroll.fullname" . }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
data:
  policy.yaml: |
    {{- toYaml $header | nindent 4 }}
    {{- with omit $policy "apiVersion" "kind" }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
