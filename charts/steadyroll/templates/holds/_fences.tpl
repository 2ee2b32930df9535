{{/* The patches that may be made to a pod: detaching it, handing it back, and marking its replacement as the one to go. */}}

{{/* What both fences have. `before` and `after` list the pod's controller, if it has one. It ends with `mayChange`. */}}
{{- define "steadyroll.holds.podFence" -}}
{{- $marks := (.Files.Get "program.json" | fromJson).evictions -}}
group: ""
resources: [pods]
operations: [UPDATE]
variables:
  {{- range $name, $side := dict "before" "oldObject" "after" "object" }}
  - name: {{ $name }}
    expression: dyn({{ $side }}).metadata.?ownerReferences.orValue([]).filter(owner, owner.?controller.orValue(false))
  {{- end }}
  - name: keepsOtherOwners
    expression: >-
      [[oldObject, object].map(side, dyn(side).metadata.?ownerReferences.orValue([]).filter(owner,
      !owner.?controller.orValue(false)))].all(pair, pair[0] == pair[1])
mayChange:
  - [metadata, labels, {{ $marks.revisionLabel }}]
  - [metadata, labels, {{ $marks.label }}]
  - [metadata, annotations, {{ $marks.annotation }}]
  - [metadata, ownerReferences]
{{- end -}}

{{- define "steadyroll.holds.detachFence" -}}
{{- $marks := (.Files.Get "program.json" | fromJson).evictions -}}
{{- $account := include "steadyroll.fullname" . -}}
name: {{ $account }}-pods
account: {{ $account }}
modes: [enforce]
{{ include "steadyroll.holds.podFence" . }}
validations:
  - expression: >-
      !object.metadata.?labels[?{{ quote $marks.revisionLabel }}].hasValue() &&
      object.metadata.?labels[?{{ quote $marks.label }}].orValue("") == "true" &&
      object.metadata.?annotations[?{{ quote $marks.annotation }}].hasValue()
    message: {{ $account }} may change a pod only to mark it as held
    reason: Forbidden
  {{- /* A ReplicaSet is named after its Deployment and its revision. */}}
  - expression: >-
      variables.keepsOtherOwners && variables.before.exists(before, before.apiVersion == "apps/v1" &&
      variables.after.exists(after, after.apiVersion == "apps/v1" && after.kind == "Deployment" && (
      before.kind == "ReplicaSet"
      ? before.name == after.name + "-" + oldObject.metadata.?labels[?{{ quote $marks.revisionLabel }}].orValue("")
      : before == after && oldObject.metadata.?labels[?{{ quote $marks.label }}].hasValue())))
    message: {{ $account }} may only hand a pod from its ReplicaSet to that one's Deployment, or renew the mark of a held pod
    reason: Forbidden
{{- end -}}

{{/* Takes `root`, `account`, and a `suffix` for its name. In any namespace, since one may leave in the middle of a hold. */}}
{{- define "steadyroll.holds.handBackFence" -}}
{{- $marks := (.root.Files.Get "program.json" | fromJson).evictions -}}
name: {{ .account }}{{ .suffix }}
account: {{ .account }}
{{- $cost := printf "metadata.?annotations[?%q]" $marks.surplus.annotation }}
{{- $lowest := $marks.surplus.cost }}
{{- $hold := printf "metadata.?annotations[?%q]" $marks.annotation }}
{{- $marksSurplus := list
  `variables.before.exists(before, before.kind == "ReplicaSet") && variables.before == variables.after && variables.keepsOtherOwners`
  (printf "oldObject.metadata.?labels == object.metadata.?labels && oldObject.%s == object.%s" $hold $hold)
  (printf `oldObject.%s.orValue(%q) == %q && object.%s.orValue(%q) == %q` $cost $lowest $lowest $cost $lowest $lowest)
  (printf "(oldObject.%s.hasValue() || object.%s.hasValue())" $cost $cost)
  | join " && " }}
{{ include "steadyroll.holds.podFence" .root }}
  - [metadata, annotations, {{ $marks.surplus.annotation }}]
validations:
  {{- /* Its marks may have been removed, or its Deployment deleted with orphans. The webhook is then still among its managers. */}}
  {{- /* With its managedFields cleared, only the label shows it. `holdOn` in the program goes by the same signs. */}}
  - expression: >-
      ({{ $marksSurplus }}) ||
      variables.before.all(before, before.apiVersion == "apps/v1" && before.kind == "Deployment") &&
      (dyn(oldObject).metadata.?managedFields.orValue([]).exists(entry, entry.?manager.orValue("") == {{ quote $marks.component }}) ||
      size(dyn(oldObject).metadata.?managedFields.orValue([])) == 0 &&
      oldObject.metadata.?labels[?{{ quote $marks.label }}].orValue("") != "" &&
      (size(variables.before) > 0 || oldObject.metadata.?labels[?{{ quote $marks.revisionLabel }}].orValue("") == ""))
    message: {{ .account }} may change only a pod that the webhook has detached
    reason: Forbidden
  - expression: >-
      ({{ $marksSurplus }}) ||
      variables.keepsOtherOwners &&
      !object.metadata.?labels[?{{ quote $marks.label }}].hasValue() &&
      !object.metadata.?annotations[?{{ quote $marks.annotation }}].hasValue() &&
      variables.after.exists(after, after.apiVersion == "apps/v1" && after.kind == "ReplicaSet" &&
      after.name + "-" == oldObject.metadata.?generateName.orValue("") &&
      after.name.endsWith("-" + object.metadata.?labels[?{{ quote $marks.revisionLabel }}].orValue("")))
    message: {{ .account }} may only hand a pod back, unmarked, to the ReplicaSet that made it
    reason: Forbidden
{{- end -}}

{{/* The rights that the fence above narrows. */}}
{{- define "steadyroll.holds.handBackRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, patch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get]
{{- end -}}
