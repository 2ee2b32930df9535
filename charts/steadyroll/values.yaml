image:
  # No image is published: build the Dockerfile, push it to your registry, and name it here.
  # The default fits only a local cluster into which you have loaded the image.
  repository: steadyroll
  # Empty: the chart's appVersion. Put one that looks like a number in quotes.
  tag: ""
  # Such as sha256:…. It outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The content of a policy file: defaults, overrides, kinds, accepted. Empty is the built-in policy, which
# `steadyroll policy default` prints. A change is reloaded live and restarts nothing.
# With an `eviction.holdSeconds`, the chart also registers for evictions, and grants the webhook a fenced right to detach pods.
policy: {}

# Audits every opted-in namespace, whatever its label says: warnings, logs and metrics, but nothing is added.
dryRun: false

webhook:
  # With Ignore, an outage of steadyroll is no outage of deploys. With Fail, no workload is missed.
  failurePolicy: Ignore
  # What a write waits, at worst, when the replicas cannot be reached. For an eviction it is at least 15.
  timeoutSeconds: 5
  # Never called for these, whatever their label. kube-system and the release's namespace are always excluded.
  excludeNamespaces: []
  # For the MutatingWebhookConfiguration.
  annotations: {}

# Frees a rollout that our surge holds up, and reports stalls and killed containers. It only reports under dryRun, and
# before Kubernetes 1.30. Its pod shares the settings below, but for replicas, hostNetwork, resources, extraArgs and
# pod affinities.
guard:
  enabled: true
  # Two, so that one is at work while the other's node is drained.
  replicas: 2
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 512Mi
  # More flags for `steadyroll guard`.
  extraArgs: []

certificates:
  # selfManaged: the replicas make, share and renew their own. Or certManager, or existingSecret.
  mode: selfManaged
  selfManaged:
    # Each is renewed when half of it has passed. The CA's must be at least twice the certificate's.
    lifetime: 90d
    caLifetime: 1825d
  certManager:
    # name, kind and group of an issuer that fills in ca.crt. Empty: the chart adds a CA issuer of its own.
    issuerRef: {}
  existingSecret:
    # A TLS Secret in the release's namespace, valid for SERVICE.NAMESPACE.svc.
    name: ""
    # Its CA, as PEM. Leave it empty only if webhook.annotations has something else inject it.
    caBundle: ""

# Two, so that one answers while the other restarts. Replicas share nothing but the certificate Secret.
replicas: 2

# Also spreads the replicas over zones. Only for clusters where every node has a zone label: a node without
# one is not scored at all, which can put both replicas on the same node.
spreadAcrossZones: false

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

listen:
  # "::" for an IPv6 cluster.
  address: 0.0.0.0
  # The control plane must be able to reach this port on the pods.
  port: 8443
  metricsPort: 9090

# For a control plane that can reach the nodes but not the pods. The webhook's replicas then take both ports above on
# their nodes, so choose free ones, and have a node for each replica. Pod Security allows it only as `privileged`.
hostNetwork: false

service:
  port: 443

# No CPU limit: throttling would slow every write that waits for the webhook.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

# Both meet the restricted Pod Security profile. The image names its own user, which OpenShift may replace.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
# More flags for `steadyroll serve`, and more environment variables.
extraArgs: []
extraEnv: []

# Replaces the name of every object, which is otherwise made from the release's.
fullnameOverride: ""

# Both need the Prometheus Operator. The labels are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap with a Grafana dashboard, for serviceMonitor's metrics. The label is the one that Grafana's sidecar looks for.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty: any source, since no selector can name the API server.
  webhookFrom: []
  metricsFrom: []
  # Egress is limited to DNS and these: the port of the API server's endpoints must be among them.
  apiServerPorts: [443, 6443]
