# A leader-elected single writer. It must finish its writes and give up the lease before SIGKILL, and it takes its drain
# timeout as a flag. The owner's own maxSurge: 0 stays, like every value that an owner wrote.
#
#   flag = grace - stop 10 - margin 15 = grace - 25        a grace may be 40 to 140
apiVersion: steadyroll.dev/v1alpha1
kind: Policy
overrides:
  - match:
      labels:
        app.kubernetes.io/component: writer
    # Where the owner wrote no strategy, steadyroll should not be the one to ask for a second writer.
    skip: [surge]
    shutdown:
      # No Service routes to it, so a sleep would only keep the lease longer.
      preStopSeconds: 0
      # One workload can choose another within the range: steadyroll.dev/grace-seconds: "120"
      graceSeconds: 60
      maxGraceSeconds: 140
      # The flag is appended to the container's own args. Under Argo CD it is withheld, as hazard argoDiff.
      drain:
        arg: "--shutdown-drain-timeout={seconds}s"
