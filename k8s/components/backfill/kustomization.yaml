# Needs BACKFILL_REGION, the name of a region file, and BACKFILL_FROM in the settings.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - job.yaml

components:
  - ../../base/pod
