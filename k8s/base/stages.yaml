# No `replicas`, so that applying these again does not undo `kubectl scale` or KEDA. docs/sizing.md has the measured use.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: feature-assembler
  labels: {app.kubernetes.io/name: feature-assembler, app.kubernetes.io/component: stage}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: feature-assembler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: feature-assembler, app.kubernetes.io/component: stage}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, feature-assembler]
          resources:
            requests: {cpu: 250m, memory: 704Mi}
            limits: {memory: 3Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backbone-inference
  labels: {app.kubernetes.io/name: backbone-inference, app.kubernetes.io/component: stage}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: backbone-inference}
  template:
    metadata:
      labels: {app.kubernetes.io/name: backbone-inference, app.kubernetes.io/component: stage}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, backbone-inference]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: knn-superres
  labels: {app.kubernetes.io/name: knn-superres, app.kubernetes.io/component: stage}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: knn-superres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: knn-superres, app.kubernetes.io/component: stage}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, knn-superres]
          resources:
            requests: {cpu: 250m, memory: 448Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: publisher
  labels: {app.kubernetes.io/name: publisher, app.kubernetes.io/component: stage}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: publisher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: publisher, app.kubernetes.io/component: stage}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, publisher]
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainer
  labels: {app.kubernetes.io/name: trainer, app.kubernetes.io/component: stage}
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: trainer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trainer, app.kubernetes.io/component: stage}
    spec:
      containers:
        - name: fieldcast
          image: fieldcast
          args: [service, trainer]
          resources:
            requests: {cpu: 500m, memory: 832Mi}
            limits: {memory: 4Gi}
