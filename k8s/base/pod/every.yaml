apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      serviceAccountName: fieldcast
      # A Service called fieldcast-api would otherwise set FIELDCAST_API_PORT to tcp://….
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fieldcast
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          envFrom:
            - configMapRef: {name: settings}
          env:
            # Optional, for a pod that has a cloud identity instead.
            - name: FIELDCAST_S3_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: s3, key: access-key, optional: true}}
            - name: FIELDCAST_S3_SECRET_KEY
              valueFrom: {secretKeyRef: {name: s3, key: secret-key, optional: true}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: certificates, mountPath: /certificates, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 5Gi}
        - name: certificates
          secret: {secretName: certificates, optional: true, defaultMode: 0440}
