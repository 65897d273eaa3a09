apiVersion: apps/v1
kind: Deployment
metadata:
  name: senslog-sink
  labels: {app.kubernetes.io/name: senslog-sink, app.kubernetes.io/component: sink}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: senslog-sink}
  template:
    metadata:
      labels: {app.kubernetes.io/name: senslog-sink, app.kubernetes.io/component: sink}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, senslog-sink]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
