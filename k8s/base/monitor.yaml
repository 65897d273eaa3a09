# Serves the metrics that the alerts read. Its limit leaves room for `kubectl exec … fieldcast doctor`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: monitor
  labels: {app.kubernetes.io/name: monitor, app.kubernetes.io/component: monitor}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: monitor, app.kubernetes.io/component: monitor}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [monitor]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 2Gi}
