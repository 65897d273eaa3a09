# Fieldcast on one machine. `make up` writes the secrets to .env and the demo region to .stack/regions, then starts this.
name: fieldcast

x-fieldcast: &fieldcast
  image: fieldcast:local
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment: &environment
    FIELDCAST_KAFKA_SERVERS: kafka:19092
    FIELDCAST_KAFKA_TLS: "false"
    FIELDCAST_KAFKA_USERNAME: fieldcast
    FIELDCAST_KAFKA_PASSWORD: ${FIELDCAST_KAFKA_PASSWORD:?run make up}
    FIELDCAST_STORE: s3://fieldcast
    FIELDCAST_S3_ENDPOINT: http://s3:8333
    FIELDCAST_S3_PUBLIC_ENDPOINT: http://127.0.0.1:${STACK_S3_PORT:-8333}
    FIELDCAST_S3_ACCESS_KEY: fieldcast
    FIELDCAST_S3_SECRET_KEY: ${FIELDCAST_S3_SECRET_KEY:?run make up}
    FIELDCAST_REGIONS: /regions
    FIELDCAST_SENSLOG_URL: ${FIELDCAST_SENSLOG_URL:-}
    FIELDCAST_SENSLOG_PASSWORD: ${FIELDCAST_SENSLOG_PASSWORD:-}
    FIELDCAST_SENSLOG_FORECAST_SENSORS: ${FIELDCAST_SENSLOG_FORECAST_SENSORS:-}
    # Reachable on the stack's own network only: this port is not published.
    FIELDCAST_MONITOR_HOST: 0.0.0.0
    FIELDCAST_MONITOR_PORT: "9410"

x-service: &service
  <<: *fieldcast
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ["${STACK_REGIONS:-./.stack/regions}:/regions:ro"]
  depends_on:
    topics: {condition: service_started}
    s3: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9410/readyz')"]
    interval: 30s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:${STACK_KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: ZmllbGRjYXN0LWxvY2FsMQ
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:${STACK_KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:SASL_PLAINTEXT,HOST:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL: PLAIN
      KAFKA_LISTENER_NAME_STACK_PLAIN_SASL_JAAS_CONFIG: &login >-
        org.apache.kafka.common.security.plain.PlainLoginModule required username="fieldcast"
        password="${FIELDCAST_KAFKA_PASSWORD:?run make up}" user_fieldcast="${FIELDCAST_KAFKA_PASSWORD:?run make up}";
      KAFKA_LISTENER_NAME_HOST_PLAIN_SASL_JAAS_CONFIG: *login
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"

  s3:
    image: chrislusf/seaweedfs:4.44
    restart: unless-stopped
    command: [mini, -dir=/data, -master.telemetry=false, -admin.ui=false, -webdav=false]
    ports: ["127.0.0.1:${STACK_S3_PORT:-8333}:8333"]
    volumes: ["s3:/data"]
    environment:
      # Without keys, SeaweedFS is open to anyone.
      AWS_ACCESS_KEY_ID: fieldcast
      AWS_SECRET_ACCESS_KEY: ${FIELDCAST_S3_SECRET_KEY:?run make up}
      S3_BUCKET: fieldcast

  topics:
    <<: *fieldcast
    build: {context: ., dockerfile: infra/Dockerfile}
    command: [topics]
    restart: on-failure
    depends_on: [kafka]

  gfs-ingest: {<<: *service, command: [service, gfs-ingest]}
  station-feeder: {<<: *service, command: [service, station-feeder]}
  feature-assembler: {<<: *service, command: [service, feature-assembler]}
  backbone-inference: {<<: *service, command: [service, backbone-inference]}
  knn-superres: {<<: *service, command: [service, knn-superres]}
  publisher: {<<: *service, command: [service, publisher]}
  trainer: {<<: *service, command: [service, trainer]}

  api:
    <<: *service
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:${STACK_API_PORT:-8000}:8000"]
    volumes: []
    environment:
      <<: *environment
      FIELDCAST_API_TOKEN: ${FIELDCAST_API_TOKEN:?run make up}

  # `make up` starts a sink when .env has its settings.
  senslog-sink:
    <<: *service
    command: [service, senslog-sink]
    profiles: [senslog-sink]
    environment:
      <<: *environment
      FIELDCAST_SENSLOG_USER: ${FIELDCAST_SENSLOG_USER:-}
      FIELDCAST_SENSLOG_HORIZON: ${FIELDCAST_SENSLOG_HORIZON:-}

  webhook-sink:
    <<: *service
    command: [service, webhook-sink]
    profiles: [webhook-sink]
    environment:
      <<: *environment
      FIELDCAST_WEBHOOK_URL: ${FIELDCAST_WEBHOOK_URL:-}
      FIELDCAST_WEBHOOK_SECRET: ${FIELDCAST_WEBHOOK_SECRET:-}

volumes:
  kafka:
  s3:
