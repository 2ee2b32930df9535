{{- /* What holds add to the webhook's ClusterRole is in ../rbac.yaml. */ -}}
{{- if include "steadyroll.holdsEvictions" . -}}
{{- $name := include "steadyroll.fullname" . -}}
{{- $component := (.Files.Get "program.json" | fromJson).evictions.component -}}
{{- $eventFence := include "steadyroll.eventFence" (dict "account" $name "component" $component "modes" (list "enforce")) -}}
{{- range list (include "steadyroll.holds.detachFence" .) $eventFence }}
---
{{ include "steadyroll.fence" (dict "root" $ "fence" .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-autoscaler
  namespace: kube-system
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
rules:
  # Whether cluster-autoscaler would bring a node for a replacement that fits on none.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-autoscaler
  namespace: kube-system
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-autoscaler
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
