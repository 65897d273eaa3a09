# Fieldcast with a Kafka and an S3 of its own: one copy of the data and no TLS, for a cluster on a laptop.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fieldcast

resources:
  - ../../base
  - kafka.yaml
  - s3.yaml

images:
  - {name: fieldcast, newTag: local}
  - {name: fieldcast-gpu, newTag: local}

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - FIELDCAST_KAFKA_SERVERS=kafka:9092
      - FIELDCAST_KAFKA_TLS=false
      - FIELDCAST_STORE=s3://fieldcast/store
      - FIELDCAST_S3_ENDPOINT=http://s3:8333
  - name: regions
    behavior: merge
    files:
      - regions/south-moravia.toml
  - name: kafka
    files:
      - server.properties
