{{/* Values that pass the schema, and would fail only when the install is half done. */}}
{{- define "steadyroll.checkValues" -}}
{{- include "steadyroll.checkLifetimes" . -}}
{{- if include "steadyroll.holdsEvictions" . }}{{ include "steadyroll.checkEvictions" . }}{{ end -}}
{{- if kindIs "float64" .Values.image.tag -}}
{{- fail "image.tag: put it in quotes. As a YAML number, 1.0 becomes 1 and 0123 becomes 83, which are other tags" -}}
{{- end -}}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository -}}
{{- fail "image.repository: leave out the tag or digest, and give it as image.tag or image.digest" -}}
{{- end -}}
{{- if has (int .Values.listen.metricsPort) (list (int .Values.listen.port) (int .Values.service.port)) -}}
{{- fail "listen.metricsPort: it must differ from listen.port and service.port" -}}
{{- end -}}
{{- $name := include "steadyroll.fullname" . -}}
{{- if not (kindIs "string" (print "name: " $name | fromYaml).name) -}}
{{- fail (printf "fullnameOverride: YAML does not read %s as text, so choose another name" $name) -}}
{{- end -}}
{{- end -}}

{{- define "steadyroll.checkEvictions" -}}
{{- if not (include "steadyroll.guard.enabled" .) -}}
{{- fail "policy: eviction.holdSeconds needs guard.enabled, since only the guard hands back the pod that an abandoned drain leaves" -}}
{{- else if not (include "steadyroll.canFence" .) -}}
{{- fail (printf "policy: eviction.holdSeconds needs Kubernetes 1.30, since on %s nothing can fence the right to patch pods" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- end -}}

{{- define "steadyroll.checkLifetimes" -}}
{{- $limits := (.Files.Get "program.json" | fromJson).lifetimes -}}
{{- $seconds := dict -}}
{{- range $key, $text := merge (dict) $limits .Values.certificates.selfManaged -}}
{{- $_ := set $seconds $key (include "steadyroll.seconds" $text | float64) -}}
{{- end -}}
{{- if or (lt $seconds.lifetime $seconds.shortest) (gt $seconds.caLifetime $seconds.longest) (lt $seconds.caLifetime (mulf 2 $seconds.lifetime)) -}}
{{- fail (printf "certificates.selfManaged: both lifetimes must be from %s to %s, and caLifetime at least twice lifetime" $limits.shortest $limits.longest) -}}
{{- end -}}
{{- end -}}

{{/* The seconds in a lifetime such as 90d. */}}
{{- define "steadyroll.seconds" -}}
{{- mulf (regexFind "^[0-9]+" .) (get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (trunc -1 .)) -}}
{{- end -}}
