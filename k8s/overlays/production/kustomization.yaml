# Fieldcast on your Kafka and your bucket. Copy this folder beside itself, and replace each example.org.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fieldcast

resources:
  - ../../base
  - disruption.yaml
  - ingress.yaml
  - network.yaml

components:
  # - ../../components/monitoring
  # - ../../components/keda
  # - ../../components/gpu
  # - ../../components/backfill
  # - ../../components/senslog-sink
  # - ../../components/webhook-sink

images:
  - {name: fieldcast, newName: registry.example.org/fieldcast, newTag: 0.1.0}
  - {name: fieldcast-gpu, newName: registry.example.org/fieldcast, newTag: 0.1.0-gpu}

configMapGenerator:
  - name: settings
    behavior: merge
    envs: [settings.env]
  - name: regions
    behavior: merge
    files:
      - regions/south-moravia.toml

patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: api
      spec:
        replicas: 2
        template:
          spec:
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: api}
