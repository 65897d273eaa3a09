apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: feature-assembler
spec:
  scaleTargetRef: {name: feature-assembler}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        consumerGroup: fieldcast.feature-assembler
        topic: fieldcast.nwp.v1
        bootstrapServersFromEnv: FIELDCAST_KAFKA_SERVERS
        tls: enable
        sasl: scram_sha512
        offsetResetPolicy: earliest
        lagThreshold: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: backbone-inference
spec:
  scaleTargetRef: {name: backbone-inference}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        consumerGroup: fieldcast.backbone-inference
        topic: fieldcast.features.v1
        bootstrapServersFromEnv: FIELDCAST_KAFKA_SERVERS
        tls: enable
        sasl: scram_sha512
        offsetResetPolicy: earliest
        lagThreshold: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: knn-superres
spec:
  scaleTargetRef: {name: knn-superres}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        consumerGroup: fieldcast.knn-superres
        topic: fieldcast.station-forecasts.v1
        bootstrapServersFromEnv: FIELDCAST_KAFKA_SERVERS
        tls: enable
        sasl: scram_sha512
        offsetResetPolicy: earliest
        lagThreshold: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: publisher
spec:
  scaleTargetRef: {name: publisher}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        consumerGroup: fieldcast.publisher
        topic: fieldcast.grids.v1
        bootstrapServersFromEnv: FIELDCAST_KAFKA_SERVERS
        tls: enable
        sasl: scram_sha512
        offsetResetPolicy: earliest
        lagThreshold: "5"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: trainer
spec:
  scaleTargetRef: {name: trainer}
  triggers:
    - type: kafka
      authenticationRef: {name: kafka}
      metadata:
        consumerGroup: fieldcast.trainer
        topic: fieldcast.nwp.v1
        bootstrapServersFromEnv: FIELDCAST_KAFKA_SERVERS
        tls: enable
        sasl: scram_sha512
        offsetResetPolicy: earliest
        lagThreshold: "5"
