{{- $name := include "steadyroll.fullname" . -}}
{{- $selfManaged := eq .Values.certificates.mode "selfManaged" -}}
{{- $kinds := include "steadyroll.kinds" . | fromJsonArray -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "steadyroll.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
rules:
  # The nodes' zone and Karpenter labels, and what each quota limits.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  {{- if include "steadyroll.usesNamespaceLabels" . }}
  # For the policy's namespaceLabels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  {{- end }}
  {{- if include "steadyroll.usesPodTarget" . }}
  # The workload that a new Pod belongs to.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get]
  {{- range $kinds }}
  - apiGroups: [{{ quote .group }}]
    resources: [{{ quote .resource }}]
    verbs: [get]
  {{- end }}
  {{- end }}
  {{- if include "steadyroll.holdsEvictions" . }}
  # Whether an eviction should wait.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets, deployments]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  {{- if not .Values.dryRun }}
  # To detach the pod, renew its mark, and say so. A ValidatingAdmissionPolicy narrows each.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
  {{- end }}
  {{- if $selfManaged }}
  # Its own caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "steadyroll.metadata" . | nindent 2 }}
rules:
  # Limited to a name, `create` works only through server-side apply, and so for no other Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "steadyroll.certificateSecret" . }}]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "steadyroll.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
