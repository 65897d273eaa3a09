# One of each, since a second would do the same work. After a restart they catch up from the store.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gfs-ingest
  labels: {app.kubernetes.io/name: gfs-ingest, app.kubernetes.io/component: source}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: gfs-ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gfs-ingest, app.kubernetes.io/component: source}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, gfs-ingest]
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: station-feeder
  labels: {app.kubernetes.io/name: station-feeder, app.kubernetes.io/component: source}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: station-feeder}
  template:
    metadata:
      labels: {app.kubernetes.io/name: station-feeder, app.kubernetes.io/component: source}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, station-feeder]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
