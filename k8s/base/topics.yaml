apiVersion: batch/v1
kind: Job
metadata:
  name: topics
  labels: {app.kubernetes.io/name: topics, app.kubernetes.io/component: job}
  # A Job cannot be changed, so Flux and Argo CD are to replace it.
  annotations:
    kustomize.toolkit.fluxcd.io/force: enabled
    argocd.argoproj.io/sync-options: Force=true,Replace=true
spec:
  # Gone by the next `kubectl apply`, which then runs it again. It changes no topic that exists.
  ttlSecondsAfterFinished: 30
  backoffLimit: 10
  template:
    metadata:
      labels: {app.kubernetes.io/name: topics, app.kubernetes.io/component: job}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: fieldcast
          image: fieldcast
          args: [topics, --partitions, "12"]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
