{{- $dashboard := .Values.dashboard -}}
{{- if $dashboard.enabled -}}
{{- $name := include "steadyroll.fullname" . -}}
{{- $webhook := printf "namespace=%q, job=%q" .Release.Namespace $name -}}
{{- $guard := printf "namespace=%q, job=%q, workload_namespace=~%q" .Release.Namespace (include "steadyroll.guard.name" .) "|$workload_namespace" -}}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" -}}
{{- $panels := list -}}
{{- range .Files.Get "dashboard.yaml" | fromYamlArray -}}
{{- if or (contains "{WEBHOOK}" .query) (include "steadyroll.guard.enabled" $) -}}
{{- $index := len $panels -}}
{{- $panel := merge (pick . "title" "description") (dict "id" (add1 $index) "type" "timeseries" "datasource" $source) -}}
{{- $_ := set $panel "gridPos" (dict "w" 12 "h" 8 "x" (mul 12 (mod $index 2)) "y" (mul 8 (div $index 2))) -}}
{{- $_ := set $panel "fieldConfig" (dict "defaults" (dict "min" 0 "unit" (.unit | default "short")) "overrides" list) -}}
{{- $query := .query | replace "{WEBHOOK}" (printf "{%s}" $webhook) | replace "GUARD}" (printf "%s}" $guard) -}}
{{- $_ := set $panel "targets" (list (dict "refId" "A" "expr" $query "legendFormat" .legend)) -}}
{{- $panels = append $panels $panel -}}
{{- end -}}
{{- end -}}
{{- $id := printf "%s/%s" .Release.Namespace $name -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) $dashboard.labels (include "steadyroll.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with $dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{ $name }}.json: |
    {
      "uid": "steadyroll-{{ sha256sum $id | trunc 12 }}",
      "title": "steadyroll ({{ $id }})",
      "schemaVersion": 39,
      "time": { "from": "now-24h", "to": "now" },
      "templating": {
        "list": [
          { "name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus" },
          {
            "name": "workload_namespace",
            "label": "Namespace",
            "type": "query",
            "datasource": {{ toJson $source }},
            "query": "label_values(steadyroll_guard_workloads, workload_namespace)",
            "refresh": 2,
            "multi": true,
            "includeAll": true,
            "allValue": ".*",
            "current": { "text": "All", "value": "$__all" }
          }
        ]
      },
      "panels": {{ toPrettyJson $panels | indent 6 | trim }}
    }
{{- end }}
