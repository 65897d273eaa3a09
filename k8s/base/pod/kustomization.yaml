# What Fieldcast's pods have in common, chosen by each workload's app.kubernetes.io/component label.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: every.yaml
    target: {labelSelector: "app.kubernetes.io/component in (source,stage,sink,monitor,api,job)"}
  - path: pipeline.yaml
    target: {labelSelector: "app.kubernetes.io/component in (source,stage,sink,monitor,job)"}
  - path: probes.yaml
    target: {labelSelector: "app.kubernetes.io/component in (source,stage,sink,monitor,api)"}
