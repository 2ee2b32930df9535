# Plain workloads, as most charts write them: no strategy, no spread, no shutdown timings.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 3
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
    spec:
      containers:
        - name: app
          image: example.com/shop/checkout:1.4
          ports:
            - containerPort: 8080
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-agent
spec:
  selector:
    matchLabels: { app: node-agent }
  template:
    metadata:
      labels: { app: node-agent }
    spec:
      hostPID: true
      containers:
        - name: agent
          image: example.com/agent:2.0
          securityContext: { privileged: true }
---
# A surge pod could never be placed: the old one holds the port.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ingress
spec:
  selector:
    matchLabels: { app: ingress }
  template:
    metadata:
      labels: { app: ingress }
    spec:
      containers:
        - name: proxy
          image: example.com/proxy:3.1
          ports:
            - { containerPort: 443, hostPort: 443 }
---
# This owner chose a grace period, so no sleep is taken out of it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 2
  serviceName: cache
  selector:
    matchLabels: { app: cache }
  template:
    metadata:
      labels: { app: cache }
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - name: cache
          image: example.com/cache:7
          ports:
            - containerPort: 6379
