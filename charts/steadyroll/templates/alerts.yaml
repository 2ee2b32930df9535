{{- if .Values.alerts.enabled -}}
{{- $name := include "steadyroll.fullname" . -}}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace $name -}}
{{- /* A self-managed certificate is renewed at half its life, so with a short one a week is no sign of trouble. */ -}}
{{- $leastSeconds := 604800 -}}
{{- if eq .Values.certificates.mode "selfManaged" -}}
{{- $leastSeconds = min $leastSeconds (divf (include "steadyroll.seconds" .Values.certificates.selfManaged.lifetime) 4) -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) (.Values.alerts.labels | default dict) (include "steadyroll.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    - name: steadyroll
      rules:
        - alert: SteadyrollDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No steadyroll replica is running.
            description: Workloads are admitted without its values, or rejected if failurePolicy is Fail. Check the pods in {{ .Release.Namespace }}.
        # From the API server, the only one that knows of calls that never arrived. Its counters begin at the first
        # failure, where they show no increase, so a new series counts too, unless it was only hidden by a failed scrape.
        # A held eviction is a rejection too, with the error type no_error.
        - alert: SteadyrollCallsFailing
          expr: >-
            sum(
            {{- range $index, $counter := list "fail_open_count" "rejection_count" }}
            {{- $calls := printf "apiserver_admission_webhook_%s{name=~%q, error_type!=%q}" $counter ".+[.]steadyroll[.]dev" "no_error" }}
            {{ if $index }}or {{ end }}increase({{ $calls }}[10m]) > 0
            or ({{ $calls }} unless {{ $calls }} offset 10m unless on (job, instance) up offset 10m == 0)
            {{- end }}
            ) > 0
          labels: { severity: warning }
          annotations:
            summary: The API server could not call steadyroll.
            description: Check the network path and caBundle. Then `steadyroll audit --cluster` lists what was missed.
        - alert: SteadyrollErrors
          expr: sum by (reason) (increase(steadyroll_errors_total{ {{- $ours -}} }[10m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The steadyroll webhook has had {{ "{{ $labels.reason }}" }} errors for 15 minutes.
            description: Read the webhook's log in {{ .Release.Namespace }} for the cause.
        - alert: SteadyrollSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(steadyroll_review_duration_seconds_bucket{ {{- $ours -}} }[5m]))) > 0.5
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The steadyroll webhook's 99th percentile latency is above 0.5 s.
            description: Give the pods more CPU, or add replicas.
        - alert: SteadyrollPolicyNotLoaded
          expr: min(steadyroll_policy_last_reload_successful{ {{- $ours -}} }) == 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: steadyroll's policy is invalid or has become empty, and the last good one is in use.
            description: Fix it before a replica restarts. With an invalid policy it cannot start, and with an empty one it uses the built-in policy. The log has the cause.
        - alert: SteadyrollFactsStale
          expr: max(steadyroll_cluster_facts_age_seconds{ {{- $ours -}} }) > 600
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: steadyroll has not read zones and quotas for ten minutes.
            description: It is using the last known ones. Check its RBAC role, and that it can reach the API server.
        - alert: SteadyrollCertificateExpiring
          expr: min by (certificate) (steadyroll_certificate_expiry_timestamp_seconds{ {{- $ours -}} }) - time() < {{ $leastSeconds }}
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A certificate of steadyroll expires soon.
            description: Its renewal is overdue. Check the webhook's log, or the issuer if steadyroll does not manage the certificate.
        {{- if include "steadyroll.holdsEvictions" . }}
        - alert: SteadyrollHoldExpired
          expr: sum(increase(steadyroll_evictions_total{ {{- $ours -}} , result="expired"}[30m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A held pod had no ready replacement when eviction.holdSeconds ran out.
            description: It was evicted, unless its budget refused. Run `kubectl get events -A --field-selector reason=HoldExpired`, and check why the new pod was not ready.
        {{- end }}
    {{- if include "steadyroll.guard.enabled" . }}
    {{- $guard := printf "namespace=%q, job=%q" .Release.Namespace (include "steadyroll.guard.name" .) }}
    - name: steadyroll-guard
      rules:
        - alert: SteadyrollRolloutStalled
          expr: max by (workload_namespace) (steadyroll_guard_stalled_rollouts{ {{- $guard -}} }) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A rollout in {{ "{{ $labels.workload_namespace }}" }} is stalled.
            description: The workload's Events say what it waits for. Run `kubectl events -n {{ "{{ $labels.workload_namespace }}" }}`.
        - alert: SteadyrollPodsRejected
          expr: >-
            max by (workload_namespace) (steadyroll_guard_rejection_loops{ {{- $guard -}} }) > 0
            or sum by (workload_namespace) (increase(steadyroll_guard_suspensions_total{ {{- $guard -}} }[30m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A node keeps rejecting the pods of a DaemonSet in {{ "{{ $labels.workload_namespace }}" }}.
            description: The DaemonSet's SurgeSuspended or PodsRejected Event names the node, and says whether pods are still being created in a loop. Run `kubectl events -n {{ "{{ $labels.workload_namespace }}" }}`.
        - alert: SteadyrollKilledAtGrace
          expr: sum by (workload_namespace) (increase(steadyroll_guard_kills_total{ {{- $guard -}} }[30m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A container in {{ "{{ $labels.workload_namespace }}" }} was killed at the end of its grace period.
            description: The workload's KilledAtGrace Event says what to set. Run `kubectl events -n {{ "{{ $labels.workload_namespace }}" }}`.
        # An outage that was foretold is either accepted, or has been in SteadyrollWorkloadsAtRisk.
        - alert: SteadyrollOutageNotForetold
          expr: max by (workload_namespace) (increase(steadyroll_guard_outages_total{ {{- $guard -}} , foretold="false"}[30m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A rollout or a drain left a workload in {{ "{{ $labels.workload_namespace }}" }} with no ready pod, which steadyroll did not predict.
            description: The workload's WentDark Event names the pod. Run `kubectl events -n {{ "{{ $labels.workload_namespace }}" }}`.
        - alert: SteadyrollDrainBlocked
          expr: max by (workload_namespace) (steadyroll_guard_blocked_drains{ {{- $guard -}} }) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: A workload in {{ "{{ $labels.workload_namespace }}" }} keeps a node from being drained.
            description: The workload's DrainBlocked Event names the node and the cause. Run `kubectl events -n {{ "{{ $labels.workload_namespace }}" }}`.
        - alert: SteadyrollWorkloadsAtRisk
          expr: max by (workload_namespace) (steadyroll_guard_risks{ {{- $guard -}} , outlook=~"outage|stuck"}) > 0
          for: 1h
          labels: { severity: info }
          annotations:
            summary: A workload in {{ "{{ $labels.workload_namespace }}" }} would go down or get stuck in its next rollout or drain.
            description: Run `steadyroll audit --cluster -n {{ "{{ $labels.workload_namespace }}" }}`. Then fix the risk, or accept it in the policy.
        - alert: SteadyrollGuardDown
          expr: absent(steadyroll_guard_synced{ {{- $guard -}} } == 1)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The guard is not running, or is out of sync with the cluster.
            description: No stalled rollout is freed or reported, and killed containers are not reported. Check its pods, its RBAC role, and that it can reach the API server.
        - alert: SteadyrollGuardErrors
          expr: sum by (reason) (increase(steadyroll_guard_errors_total{ {{- $guard -}} }[10m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The steadyroll guard has had {{ "{{ $labels.reason }}" }} errors for 15 minutes.
            description: Read the guard's log in {{ .Release.Namespace }} for the cause.
    {{- end }}
{{- end }}
