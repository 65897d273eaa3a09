apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhook-sink
  labels: {app.kubernetes.io/name: webhook-sink, app.kubernetes.io/component: sink}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: webhook-sink}
  template:
    metadata:
      labels: {app.kubernetes.io/name: webhook-sink, app.kubernetes.io/component: sink}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, webhook-sink]
          env:
            - name: FIELDCAST_WEBHOOK_URL
              valueFrom: {secretKeyRef: {name: webhook, key: url}}
            - name: FIELDCAST_WEBHOOK_SECRET
              valueFrom: {secretKeyRef: {name: webhook, key: secret}}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
