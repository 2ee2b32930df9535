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
  # What the outlook of a workload depends on.
  - apiGroups: [""]
    resources: [services, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [elbv2.k8s.aws]
    resources: [targetgroupbindings]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  # Whether cluster-autoscaler runs. Not a Role, since some managed clusters let nobody write in kube-system.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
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
