apiVersion: batch/v1
kind: Job
metadata:
  name: backfill
  labels: {app.kubernetes.io/name: backfill, app.kubernetes.io/component: job}
  # A Job cannot be changed, so Flux and Argo CD are to replace it.
  annotations:
    kustomize.toolkit.fluxcd.io/force: enabled
    argocd.argoproj.io/sync-options: Force=true,Replace=true
spec:
  completionMode: Indexed
  # As many as SHARDS below.
  completions: 4
  parallelism: 4
  # A shard that is run again fetches only what it lacks.
  backoffLimitPerIndex: 5
  template:
    metadata:
      labels: {app.kubernetes.io/name: backfill, app.kubernetes.io/component: job}
    spec:
      restartPolicy: Never
      containers:
        - name: fieldcast
          image: fieldcast
          # Kubernetes counts from 0, and shards from 1.
          command:
            - sh
            - -c
            - >-
              exec fieldcast backfill "/regions/${BACKFILL_REGION:?}" --from "${BACKFILL_FROM:?}"
              --shard "`expr $JOB_COMPLETION_INDEX + 1`/$SHARDS"
          env:
            - name: SHARDS
              value: "4"
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
