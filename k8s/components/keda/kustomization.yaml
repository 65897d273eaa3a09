# Scales each stage on its consumer group's lag. Needs KEDA, and a Kafka with TLS and SCRAM-SHA-512.
# With FIELDCAST_KAFKA_PREFIX, put that before each consumerGroup and topic.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - authentication.yaml
  - scaling.yaml

patches:
  - target: {kind: ScaledObject}
    patch: |
      apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata:
        name: any
      spec:
        minReplicaCount: 1
        # The topics' partitions: a further replica would get none.
        maxReplicaCount: 12
        advanced:
          horizontalPodAutoscalerConfig:
            behavior:
              # A replica that is removed hands its job back, and a training would start over.
              scaleDown: {stabilizationWindowSeconds: 1800}
