{{/*
The checks of a policy that a schema cannot make, in the program's words. A test compares the two.
Each prints one line for each problem.
*/}}

{{- define "steadyroll.checkPolicy" -}}
{{- $context := dict "policy" (.Values.policy | default dict) "program" (.Files.Get "program.json" | fromJson) -}}
{{- $problems := list -}}
{{- range list "budgetProblems" "matchedKindProblems" "declaredKindProblems" -}}
{{- $problems = concat $problems (include (print "steadyroll." .) $context | splitList "\n" | compact) -}}
{{- end -}}
{{- with $problems }}{{ fail (printf "The policy is not valid:\n%s" (join "\n" .)) }}{{ end -}}
{{- end -}}

{{/* As JSON: the timings of .layer over those of .base. Not by `merge`, which would pass over a 0. */}}
{{- define "steadyroll.timings" -}}
{{- $timings := dict -}}
{{- $written := .layer.shutdown | default dict -}}
{{- range $key, $inherited := .base -}}
{{- $_ := set $timings $key (ternary (get $written $key) $inherited (hasKey $written $key)) -}}
{{- end -}}
{{- toJson $timings -}}
{{- end -}}

{{/* As JSON: the key and message of what does not add up in these timings, if anything. */}}
{{- define "steadyroll.budgetConflict" -}}
{{- $floor := add .preStopSeconds .stopSeconds .marginSeconds .minDrainSeconds -}}
{{- $max := int64 .maxGraceSeconds -}}
{{- $sum := printf "preStop %d + stop %d + margin %d + minDrain %d" (int64 .preStopSeconds) (int64 .stopSeconds) (int64 .marginSeconds) (int64 .minDrainSeconds) -}}
{{- $conflict := dict -}}
{{- if gt $floor $max -}}
{{- $conflict = dict "key" "maxGraceSeconds" "message" (printf "%d leaves no valid grace: it must be at least %d (%s)" $max $floor $sum) -}}
{{- else if ne (toString .graceSeconds) "auto" -}}
{{- $grace := float64 .graceSeconds -}}
{{- $outOfRange := printf "%s is out of range: it must be from %d to %d" (toJson $grace) $floor $max -}}
{{- $message := "" -}}
{{- if lt $grace (float64 $floor) -}}
{{- $message = printf "%s (%s = %d)" $outOfRange $sum $floor -}}
{{- else if gt $grace (float64 $max) -}}
{{- $message = $outOfRange -}}
{{- else if ne $grace (floor $grace) -}}
{{- $message = printf "%s must be a whole number from %d to %d" (toJson $grace) $floor $max -}}
{{- end -}}
{{- if $message }}{{ $conflict = dict "key" "graceSeconds" "message" $message }}{{ end -}}
{{- end -}}
{{- toJson $conflict -}}
{{- end -}}

{{- define "steadyroll.layerBudgetProblem" -}}
{{- $written := .layer.shutdown | default dict -}}
{{- $conflict := include "steadyroll.budgetConflict" (include "steadyroll.timings" . | fromJson) | fromJson -}}
{{- if and $conflict (hasKey $written $conflict.key) }}
{{ .path }}.shutdown.{{ $conflict.key }}: {{ $conflict.message }}
{{- else if and $conflict (not (include "steadyroll.budgetConflict" .base | fromJson)) -}}
{{- /* What no longer fits is inherited, so the blame goes to a key that this layer wrote. */ -}}
{{- $culprit := "" -}}
{{- range reverse .keys }}{{ if hasKey $written . }}{{ $culprit = . }}{{ end }}{{ end }}
{{ .path }}.shutdown.{{ $culprit }}: with {{ get $written $culprit | toJson | trimAll "\"" }} here, the inherited {{ $conflict.key }} {{ $conflict.message }}
{{- end -}}
{{- end -}}

{{- define "steadyroll.budgetProblems" -}}
{{- $keys := .program.budgetKeys -}}
{{- $defaults := dict "keys" $keys "base" .program.budget "layer" (.policy.defaults | default dict) "path" "policy.defaults" -}}
{{- include "steadyroll.layerBudgetProblem" $defaults -}}
{{- $base := include "steadyroll.timings" $defaults | fromJson -}}
{{- range $index, $override := .policy.overrides -}}
{{- include "steadyroll.layerBudgetProblem" (dict "keys" $keys "base" $base "layer" $override "path" (printf "policy.overrides[%d]" $index)) -}}
{{- end -}}
{{- end -}}

{{- define "steadyroll.matchedKindProblems" -}}
{{- $known := list -}}
{{- range concat .program.kinds (.policy.kinds | default list) }}{{ $known = append $known .kind }}{{ end -}}
{{- range $index, $override := .policy.overrides -}}
{{- range $position, $kind := ($override.match | default dict).kinds -}}
{{- if not (has $kind $known) }}
policy.overrides[{{ $index }}].match.kinds[{{ $position }}]: {{ quote $kind }} is not a known kind: it must be {{ uniq $known | join ", " }} or one declared under kinds
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "steadyroll.declaredKindProblems" -}}
{{- $declared := list -}}
{{- range $index, $row := .policy.kinds -}}
{{- $strategy := .strategy | default dict -}}
{{- $places := list (list "template" (.template | default "spec.template")) (list "selector" (.selector | default "spec.selector")) -}}
{{- $places = concat $places (list (list "replicas" .replicas) (list "strategy.typePath" $strategy.typePath) (list "strategy.path" $strategy.path)) -}}
{{- range $position, $inner := $places -}}
{{- range $outer := slice $places 0 $position -}}
{{- if and (last $inner) (last $outer) (hasPrefix (print (last $outer) ".") (print (last $inner) ".")) }}
policy.kinds[{{ $index }}].{{ first $inner }}: must lie outside {{ first $outer }} ({{ last $outer }})
{{- end -}}
{{- end -}}
{{- end -}}
{{- $name := printf "%s.%s" .kind .group -}}
{{- $repeated := has (print $name "/*") $declared -}}
{{- $own := list -}}
{{- range .versions | default (list "*") -}}
{{- $own = append $own (print $name "/" .) -}}
{{- $repeated = or $repeated (has (last $own) $declared) -}}
{{- end -}}
{{- $declared = concat $declared $own -}}
{{- if $repeated }}
policy.kinds[{{ $index }}].kind: {{ $name }} is already declared: give each entry its own versions
{{- end -}}
{{- end -}}
{{- end -}}
