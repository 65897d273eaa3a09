apiVersion: v1
kind: Namespace
metadata:
  name: fieldcast
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# It has no rights in the cluster. Annotate it to give the pods a cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fieldcast
automountServiceAccountToken: false
