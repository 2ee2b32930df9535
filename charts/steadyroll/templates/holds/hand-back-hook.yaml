{{- /*
When holds end, a Job hands back every pod that is still detached. It runs after the webhook has stopped detaching, and
so after an uninstall has removed the guard's account: it brings its own.
*/ -}}

{{/* The Helm hook at which this release needs the Job, or empty. */}}
{{- define "steadyroll.holds.hook" -}}
{{- if and (include "steadyroll.holdsEvictions" .) (include "steadyroll.guard.acts" .) -}}
post-delete
{{- else if .Release.IsUpgrade -}}
{{- $route := (.Files.Get "program.json" | fromJson).evictions.route -}}
{{- $installed := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" (include "steadyroll.fullname" .) -}}
{{- $routes := list -}}
{{- range $installed.webhooks }}{{ $routes = append $routes (dig "clientConfig" "service" "path" "" .) }}{{ end -}}
{{- if has $route $routes }}post-upgrade{{ end -}}
{{- end -}}
{{- end -}}

{{- with $hook := include "steadyroll.holds.hook" . -}}
{{- $name := printf "%s-hand-back" (include "steadyroll.fullname" $) -}}
{{- $selector := dict "app.kubernetes.io/name" "steadyroll-hand-back" "app.kubernetes.io/instance" $.Release.Name -}}
{{- $labels := merge (dict) $selector (include "steadyroll.releaseLabels" $ | fromYaml) -}}
{{- $annotations := dict "helm.sh/hook" $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $clusterWide := dict "name" $name "labels" $labels "annotations" $annotations -}}
{{- $namespaced := merge (dict "namespace" $.Release.Namespace) $clusterWide -}}
{{- /* The fence first, then the rights, then the Job. */ -}}
{{- $first := merge (dict "helm.sh/hook-weight" "-1") $annotations -}}
{{- $last := merge (dict "helm.sh/hook-weight" "1") $annotations -}}
{{- $fence := include "steadyroll.holds.handBackFence" (dict "root" $ "account" $name "suffix" "") }}
{{ include "steadyroll.fence" (dict "root" $ "fence" $fence "annotations" $first) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $namespaced | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- toYaml $clusterWide | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- include "steadyroll.holds.handBackRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- toYaml $clusterWide | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- toYaml $namespaced | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "steadyroll.egress" $ | nindent 2 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- omit $namespaced "annotations" | merge (dict "annotations" $last) | toYaml | nindent 2 }}
spec:
  template:
    metadata:
      {{- include "steadyroll.podMetadata" (dict "root" $ "selector" (toYaml $selector)) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "steadyroll.podSettings" $ | nindent 6 }}
      {{- with pick ($.Values.affinity | default dict) "nodeAffinity" }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: hand-back
          {{- include "steadyroll.containerSettings" $ | nindent 10 }}
          args: [guard, --hand-back]
          resources:
            {{- toYaml $.Values.guard.resources | nindent 12 }}
{{- end }}
