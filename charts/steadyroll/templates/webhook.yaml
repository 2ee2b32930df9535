{{- define "steadyroll.clientConfig" -}}
{{- $root := .root -}}
clientConfig:
  {{- /* Otherwise left out: even an empty one would wipe the real caBundle at each sync. */}}
  {{- with .caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
  service:
    name: {{ include "steadyroll.fullname" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
    port: {{ $root.Values.service.port }}
    {{- /* A dry run is switched here and not by the flag, so that it takes effect at once for every replica. */}}
    path: {{ ternary ($root.Files.Get "program.json" | fromJson).routes.audit .route $root.Values.dryRun }}
{{- end -}}

{{- $name := include "steadyroll.fullname" . -}}
{{- $program := .Files.Get "program.json" | fromJson -}}
{{- $certificates := .Values.certificates -}}
{{- $caBundle := "" -}}
{{- $annotations := dict "steadyroll.dev/policy-configmap" (printf "%s/%s-policy" .Release.Namespace $name) -}}
{{- if .Values.dryRun -}}
{{- $_ := set $annotations "steadyroll.dev/dry-run" "true" -}}
{{- end -}}
{{- if eq $certificates.mode "certManager" -}}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) -}}
{{- else if eq $certificates.mode "existingSecret" -}}
{{- $caBundle = $certificates.existingSecret.caBundle -}}
{{- if not (or $caBundle .Values.webhook.annotations) -}}
{{- fail "certificates.existingSecret.caBundle is needed, unless webhook.annotations has something else inject it" -}}
{{- end -}}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "steadyroll.labels" . | nindent 4 }}
  annotations:
    {{- /* AKS would edit each namespaceSelector, and Helm 4 then fail on the conflict. Ours leave its namespaces out anyway. */}}
    {{- $aksOptOut := dict "admissions.enforcer/disabled" "true" }}
    {{- merge $annotations (.Values.webhook.annotations | default dict) $aksOptOut | toYaml | nindent 4 }}
webhooks:
  {{- /* Each mode has two entries: one for workloads, and one for copies of Pods. */}}
  {{- range $forCopies := list false true }}
  {{- range $mode, $route := $program.routes }}
  - name: {{ if $forCopies }}copied-pods.{{ end }}{{ $mode }}.steadyroll.dev
    {{- include "steadyroll.clientConfig" (dict "root" $ "caBundle" $caBundle "route" $route) | nindent 4 }}
    namespaceSelector:
      matchLabels:
        {{ $program.modeLabel }}: {{ $mode }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ include "steadyroll.excludedNamespaces" $ }}
    {{- if $forCopies }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    # From 1.34 the API server merges matchLabelKeys into a Pod's selector, and rejects a copy of the result.
    matchConditions:
      - name: spread-already-merged
        expression: >-
          has(object.spec.topologySpreadConstraints) && object.spec.topologySpreadConstraints.exists(c,
          has(c.matchLabelKeys) && has(c.labelSelector) && has(c.labelSelector.matchExpressions) &&
          c.labelSelector.matchExpressions.exists(e, e.key in c.matchLabelKeys))
    {{- /* Whatever the values say: under Fail, a condition that cannot be evaluated would refuse the Pod. */}}
    failurePolicy: Ignore
    {{- else }}
    rules:
      {{- range include "steadyroll.kinds" $ | fromJsonArray }}
      - apiGroups: [{{ quote .group }}]
        apiVersions: {{ toJson .versions }}
        resources: [{{ quote .resource }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
      {{- /* A new Pod has nothing to withdraw, so it need not wait for a call. */}}
      {{- if and (include "steadyroll.usesPodTarget" $) (or (ne $mode "withdraw") $.Values.dryRun) }}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
      {{- end }}
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    {{- end }}
    admissionReviewVersions: [v1]
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    sideEffects: None
    reinvocationPolicy: IfNeeded
  {{- end }}
  {{- end }}
  {{- if include "steadyroll.holdsEvictions" . }}
  {{- range $mode, $route := dict "enforce" $program.evictions.route "audit" $program.routes.audit }}
  - name: evictions.{{ if eq $mode "audit" }}audit.{{ end }}steadyroll.dev
    {{- include "steadyroll.clientConfig" (dict "root" $ "caBundle" $caBundle "route" $route) | nindent 4 }}
    namespaceSelector:
      matchLabels:
        {{ $program.modeLabel }}: {{ $mode }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ include "steadyroll.excludedNamespaces" $ }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
        scope: Namespaced
    {{- /* Whatever the values say: a drain must not depend on the replicas, which it may just have evicted. */}}
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    {{- /* A call that times out lets the pod go, and a drain sends a whole node's evictions at once. */}}
    timeoutSeconds: {{ max 15 $.Values.webhook.timeoutSeconds }}
    sideEffects: NoneOnDryRun
  {{- end }}
  {{- end }}
