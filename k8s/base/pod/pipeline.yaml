# For all but the API, which reads only the bucket.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: fieldcast
          env:
            - name: FIELDCAST_REGIONS
              value: /regions
            - name: FIELDCAST_KAFKA_USERNAME
              valueFrom: {secretKeyRef: {name: kafka, key: username, optional: true}}
            - name: FIELDCAST_KAFKA_PASSWORD
              valueFrom: {secretKeyRef: {name: kafka, key: password, optional: true}}
            - name: FIELDCAST_SENSLOG_PASSWORD
              valueFrom: {secretKeyRef: {name: senslog, key: password, optional: true}}
          volumeMounts:
            - {name: regions, mountPath: /regions, readOnly: true}
      volumes:
        - name: regions
          configMap: {name: regions}
