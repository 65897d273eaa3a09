apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      # FIELDCAST_SHUTDOWN_GRACE and 10 s.
      terminationGracePeriodSeconds: 30
      containers:
        - name: fieldcast
          env:
            - name: FIELDCAST_MONITOR_HOST
              value: 0.0.0.0
            - name: FIELDCAST_MONITOR_PORT
              value: "9410"
          ports:
            - {name: monitor, containerPort: 9410}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 6
            failureThreshold: 90
          # Jobs run off the event loop, so a busy worker answers, and so does one that waits out an outage.
          # A job that hangs is ended by FIELDCAST_JOB_TIMEOUT.
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 20
            timeoutSeconds: 6
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            periodSeconds: 15
            timeoutSeconds: 10
