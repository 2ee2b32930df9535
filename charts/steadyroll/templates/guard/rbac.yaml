{{- if include "steadyroll.guard.enabled" . -}}
{{- $name := include "steadyroll.guard.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "steadyroll.guard.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "steadyroll.guard.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, resourcequotas, pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, daemonsets, statefulsets]
    verbs: [list, watch]
  {{- /* Each right to write has its fence, in fences.yaml. */}}
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, create, patch]
  {{- if include "steadyroll.guard.acts" . }}
  - apiGroups: [apps]
    resources: [deployments, daemonsets]
    verbs: [patch]
  # Even with holds off, so that switching them off leaves no pod detached.
  {{- include "steadyroll.holds.handBackRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "steadyroll.guard.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
