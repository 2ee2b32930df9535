# The Grafana dashboard's panels, in order. templates/dashboard.yaml lays them out, and puts this release's selectors
# in place of WEBHOOK and GUARD. Every guard counts what it sees, hence `max`, but only one counts each write, hence `sum`.
- title: Workloads
  description: Those that have our values, wait for their next rollout, or have a value withheld.
  query: sum by (state) (max by (workload_namespace, state) (steadyroll_guard_workloads{GUARD}))
  legend: "{{state}}"
- title: Outlook
  description: Workloads, by what their next deploy and a drain would do to them. Accepted risks are left out.
  query: sum by (event, outlook) (max by (workload_namespace, event, outlook) (steadyroll_guard_risks{GUARD}))
  legend: "{{event}}: {{outlook}}"
- title: Workloads that would go down or get stuck
  description: steadyroll audit --cluster names them, and says what each needs.
  query: sum by (workload_namespace, event) (max by (workload_namespace, event, outlook) (steadyroll_guard_risks{outlook=~"outage|stuck", GUARD}))
  legend: "{{workload_namespace}}: {{event}}"
- title: Outages of a rollout or a drain in the last hour
  description: Each has a WentDark Event on its workload.
  query: max by (workload_namespace, foretold) (increase(steadyroll_guard_outages_total{GUARD}[1h]))
  legend: "{{workload_namespace}}, foretold: {{foretold}}"
- title: Workloads that block a drain
  description: The workload's DrainBlocked Event names the node and the cause.
  query: max by (workload_namespace) (steadyroll_guard_blocked_drains{GUARD})
  legend: "{{workload_namespace}}"
- title: Stalled rollouts
  description: The workload's Events say what each waits for.
  query: max by (workload_namespace) (steadyroll_guard_stalled_rollouts{GUARD})
  legend: "{{workload_namespace}}"
- title: Stalls that the guard could only report, in the last hour
  query: max by (workload_namespace) (increase(steadyroll_guard_stalls_total{GUARD}[1h]))
  legend: "{{workload_namespace}}"
- title: Surges widened in the last hour
  query: sum by (workload_namespace) (increase(steadyroll_guard_widenings_total{GUARD}[1h]))
  legend: "{{workload_namespace}}"
- title: Surges yielded in the last hour
  query: sum by (workload_namespace) (increase(steadyroll_guard_yields_total{GUARD}[1h]))
  legend: "{{workload_namespace}}"
- title: DaemonSets that create pods in a loop
  description: A node rejects their pods, and the guard may not end their surge. The PodsRejected Event says what to set.
  query: max by (workload_namespace) (steadyroll_guard_rejection_loops{GUARD})
  legend: "{{workload_namespace}}"
- title: Containers killed at their grace in the last hour
  query: max by (workload_namespace) (increase(steadyroll_guard_kills_total{GUARD}[1h]))
  legend: "{{workload_namespace}}"
- title: Share of the grace that shutdowns take, 95th percentile
  description: Near 100%, pods are about to be killed.
  query: histogram_quantile(0.95, sum by (workload_namespace, le) (rate(steadyroll_guard_shutdown_grace_ratio_bucket{GUARD}[1h])))
  legend: "{{workload_namespace}}"
  unit: percentunit
- title: Guard errors in the last hour
  query: sum by (reason) (increase(steadyroll_guard_errors_total{GUARD}[1h]))
  legend: "{{reason}}"
- title: Reviews
  query: sum by (result) (rate(steadyroll_reviews_total{WEBHOOK}[5m]))
  legend: "{{result}}"
  unit: reqps
- title: Time for a review, 99th percentile
  query: histogram_quantile(0.99, sum by (le) (rate(steadyroll_review_duration_seconds_bucket{WEBHOOK}[5m])))
  legend: p99
  unit: s
- title: Findings in the last hour
  query: sum by (code) (increase(steadyroll_findings_total{WEBHOOK}[1h]))
  legend: "{{code}}"
- title: Webhook errors in the last hour
  query: sum by (reason) (increase(steadyroll_errors_total{WEBHOOK}[1h]))
  legend: "{{reason}}"
