# A cluster on one host. docs/operations.md says how to start it, and what to put in .env.
# Nothing here has TLS, so every port is published on loopback alone.
name: doggedly

x-temporal-client: &temporal-client
  TEMPORAL_ADDRESS: temporal-network:7234
  TEMPORAL_API_KEY: ${TEMPORAL_API_KEY:?put one in .env}
  TEMPORAL_TLS: "false"

x-settings: &settings
  <<: *temporal-client
  DOGGEDLY_STORE: postgresql://doggedly:${STORE_PASSWORD:?put one in .env}@postgres/doggedly
  DOGGEDLY_HUB: git://hub/${HUB_TOKEN:?put one in .env}.git
  DOGGEDLY_ENCRYPTION_KEYS: ${DOGGEDLY_ENCRYPTION_KEYS:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${COLLECTOR_URL:-}

x-doggedly: &doggedly
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    namespace: {condition: service_completed_successfully}
    hub: {condition: service_healthy}

x-worker: &worker
  <<: *doggedly
  # Longer than the 30 s in which a worker hands its sessions over.
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/readyz')"]
    timeout: 10s
    start_period: 60s

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.2}
  volumes: ["./deploy/compose:/setup:ro"]

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256m
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &temporal-password ${TEMPORAL_DB_PASSWORD:?put one in .env}
      STORE_PASSWORD: ${STORE_PASSWORD:?put one in .env}
    ports: ["127.0.0.1:${STORE_PORT:-5432}:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP, as the server that only sets up the databases already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 5s
      start_period: 60s

  schema:
    <<: *temporal-tools
    entrypoint: [sh, /setup/schema.sh]
    environment:
      SQL_PASSWORD: *temporal-password
    depends_on:
      postgres: {condition: service_healthy}

  # Any user of the host can reach a container's address, published or not. So the server listens only on the loopback
  # of this network, which it shares with a proxy that asks for the key. The network outlasts a restart of either.
  temporal-network:
    <<: *doggedly
    entrypoint: [tini, --, sleep, infinity]
    ports: ["127.0.0.1:${TEMPORAL_PORT:-7233}:7234", "127.0.0.1:${TEMPORAL_UI_PORT:-8233}:8233"]
    depends_on: {}

  temporal-proxy:
    <<: *doggedly
    network_mode: service:temporal-network
    entrypoint:
      [tini, --, /opt/doggedly/bin/python, -m, doggedly.worker.proxy, --host=0.0.0.0, --port=7234, --ui-port=8233,
       "--server=127.0.0.1:7233", "--api=127.0.0.1:7243", "--pages=temporal-ui:8080"]
    environment: *temporal-client
    depends_on: [temporal, temporal-ui]

  temporal:
    network_mode: service:temporal-network
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.2}
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *temporal-password
      BIND_ON_IP: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /setup/temporal.yaml
    volumes: ["./deploy/compose:/setup:ro"]
    depends_on:
      schema: {condition: service_completed_successfully}

  namespace:
    <<: *temporal-tools
    entrypoint: [sh, /setup/namespace.sh]
    environment:
      <<: *temporal-client
      RETENTION: ${RETENTION:-2160h}
    depends_on: [temporal-proxy]

  # It serves only the pages, and cannot reach the server. The proxy answers their requests.
  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped

  hub:
    <<: *doggedly
    entrypoint: [tini, --, sh, /setup/hub.sh, /srv/hub]
    environment:
      HUB_TOKEN: ${HUB_TOKEN:?put one in .env}
    ports: ["127.0.0.1:${HUB_PORT:-9418}:9418"]
    volumes: ["hub:/srv/hub", "./deploy/compose:/setup:ro"]
    depends_on: {}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 9418))"]
      interval: 10s
      start_period: 30s

  workflow-worker:
    <<: *worker
    command: [worker, --role, workflow]
    environment:
      <<: *settings
      DOGGEDLY_HEALTH_PORT: 8081

  # To scale: docker compose up --detach --scale activity-worker=4. Each has its home in its own container.
  activity-worker:
    <<: *worker
    command: [worker, --role, activity]
    env_file: [{path: agents.env, required: false}]
    environment:
      <<: *settings
      DOGGEDLY_HEALTH_PORT: 8081
      DOGGEDLY_SLOTS: ${DOGGEDLY_SLOTS:-4}
      DOGGEDLY_LABELS: ${DOGGEDLY_LABELS:-}

  dashboard:
    <<: *doggedly
    command: [serve, --host, 0.0.0.0, --port, "8780"]
    environment:
      <<: *settings
      DOGGEDLY_WEB_TOKEN: ${DOGGEDLY_WEB_TOKEN:?put one in .env}
      DOGGEDLY_WEB_HOSTS: ${DOGGEDLY_WEB_HOSTS:-}
      DOGGEDLY_TEMPORAL_UI: http://localhost:${TEMPORAL_UI_PORT:-8233}
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8780}:8780"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8780/healthz')"]
      start_period: 60s

  slack:
    <<: *doggedly
    profiles: [slack]
    command: [slack]
    environment:
      <<: *settings
      SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:-}
      SLACK_APP_TOKEN: ${SLACK_APP_TOKEN:-}
      DOGGEDLY_SLACK_APPROVERS: ${DOGGEDLY_SLACK_APPROVERS:-}
      DOGGEDLY_SLACK_CHANNEL: ${DOGGEDLY_SLACK_CHANNEL:-}

  collector:
    image: otel/opentelemetry-collector:0.156.0
    profiles: [telemetry]
    restart: unless-stopped
    command: [--config, /setup/collector.yaml]
    volumes: ["./deploy/compose:/setup:ro"]

volumes:
  postgres:
  hub:
