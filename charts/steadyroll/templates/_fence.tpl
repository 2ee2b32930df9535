{{/*
A fence is a ValidatingAdmissionPolicy that narrows what RBAC grants one ServiceAccount to a few fields and namespaces.
*/}}

{{/* "true" where the API server has such policies, and otherwise empty. */}}
{{- define "steadyroll.canFence" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end -}}
{{- end -}}

{{/*
Takes `root`, any `annotations`, and `fence` as YAML:
  name, account      the policy's name, and the ServiceAccount's
  group, resources, operations
  modes              the namespace labels under which it may write. Without it, any namespace, even an excluded one
  mayChange          for updates: the only paths that may differ, each a list of keys. Without it, any may
  variables, validations   any further ones, as the policy takes them
*/}}
{{- define "steadyroll.fence" -}}
{{- $root := .root -}}
{{- $fence := fromYaml .fence -}}
{{- $modeLabel := ($root.Files.Get "program.json" | fromJson).modeLabel -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $fence.name }}
  labels:
    {{- include "steadyroll.labels" $root | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ quote $fence.group }}]
        apiVersions: ["*"]
        resources: {{ toJson $fence.resources }}
        operations: {{ toJson $fence.operations }}
  # This cannot fail, so failing closed reaches nobody else.
  matchConditions:
    - name: own-account
      expression: request.userInfo.username == "system:serviceaccount:{{ $root.Release.Namespace }}:{{ $fence.account }}"
  {{- with $fence.variables }}
  variables:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  validations:
    {{- with $fence.modes }}
    - expression: >-
        !(request.namespace in {{ include "steadyroll.excludedNamespaces" $root }}) &&
        has(namespaceObject.metadata.labels) && {{ quote $modeLabel }} in namespaceObject.metadata.labels &&
        namespaceObject.metadata.labels[{{ quote $modeLabel }}] in {{ toJson . }}
      message: {{ $fence.account }} may do this only where {{ $modeLabel }} is {{ join " or " . }}, and in no excluded namespace
      reason: Forbidden
    {{- end }}
    {{- with $fence.validations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- with $fence.mayChange }}
    {{- /* The API server itself writes these. */}}
    {{- $bookkeeping := list (list "metadata" "generation") (list "metadata" "managedFields") (list "metadata" "resourceVersion") }}
    {{- include "steadyroll.fenceFields" (dict "account" $fence.account "paths" (concat . $bookkeeping)) | trim | nindent 4 }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $fence.name }}
  labels:
    {{- include "steadyroll.labels" $root | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  policyName: {{ $fence.name }}
  validationActions: [Deny]
{{- end -}}

{{/* A `fence` that keeps an `account` to Events of its own `component`, under `modes`. */}}
{{- define "steadyroll.eventFence" -}}
name: {{ .account }}-events
account: {{ .account }}
group: ""
resources: [events]
operations: [CREATE, UPDATE]
modes: {{ toJson .modes }}
validations:
  - expression: >-
      [dyn(oldObject), dyn(object)].all(event, event == null || event.source.component == {{ quote .component }})
    message: {{ .account }} may write only Events whose source is {{ .component }}
    reason: Forbidden
{{- end -}}

{{/*
One validation for each map on the way to `paths`: but for the keys that lead there, it is the same before and after.
So a field that Kubernetes adds one day is fenced too.
*/}}
{{- define "steadyroll.fenceFields" -}}
{{- $openKeys := dict -}}
{{- range $path := .paths -}}
{{- range $depth, $key := $path -}}
{{- $map := slice $path 0 $depth | join "." -}}
{{- $_ := set $openKeys $map (append (get $openKeys $map | default list) $key | uniq) -}}
{{- end -}}
{{- end -}}
{{- /* The first refusal is the one shown, and a change to a spec can bring one to the metadata with it. */ -}}
{{- range $map := keys $openKeys | sortAlpha | reverse }}
{{- $keys := get $openKeys $map }}
{{- $steps := "" }}
{{- range splitList "." $map | compact }}{{ $steps = printf "%s[?%q]" $steps . }}{{ end }}
- expression: >-
    [[oldObject, object].map(side, optional.of(dyn(side)){{ $steps }}.orValue({}))].all(pair, pair.all(side, side.all(key,
    key in {{ toJson $keys }} || pair[0][?key] == pair[1][?key])))
  message: {{ printf "%s may change nothing in %s but %s" $.account ($map | default "the object") (join ", " $keys) }}
  reason: Forbidden
{{- end }}
{{- end -}}
