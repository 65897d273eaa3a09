apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: {app.kubernetes.io/name: api, app.kubernetes.io/component: api}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: api, app.kubernetes.io/component: api}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: FIELDCAST_API_TOKEN
              valueFrom: {secretKeyRef: {name: api, key: token, optional: true}}
          ports:
            - {name: http, containerPort: 8000}
          # Until the ingress has stopped sending requests here.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 100m, memory: 768Mi}
            limits: {memory: 1280Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app.kubernetes.io/name: api}
  ports:
    - {name: http, port: 80, targetPort: http}
