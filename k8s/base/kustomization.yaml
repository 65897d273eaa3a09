# The services and the API. An overlay adds the regions, and where Kafka and the bucket are.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - sources.yaml
  - stages.yaml
  - api.yaml
  - monitor.yaml
  - topics.yaml

components:
  - pod

# Their names end in a hash of their content, so a change restarts the pods.
configMapGenerator:
  - name: regions
  - name: settings
    literals:
      # A library would otherwise start a thread for each core of the node.
      - OMP_NUM_THREADS=2
      - OPENBLAS_NUM_THREADS=2
