# Needs FIELDCAST_SENSLOG_URL, _USER and _FORECAST_SENSORS in the settings, and the Secret `senslog`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - deployment.yaml

components:
  - ../../base/pod
