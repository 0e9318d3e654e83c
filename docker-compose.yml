# A lab's farm. Start it with deploy/up, which makes the passwords. docs/operating.md has the rest.
name: mkb

# The kernels' sandbox needs no capability, and works under Docker's default seccomp profile.
x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }
  cpuset: ${MKB_OTHER_CPUS:?run deploy/up} # None of the cores that are timed.

x-often: &often
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 5m

# The tables' owner can connect only through this socket, and so never from the network.
x-as-owner: &as-owner
  MKB_DATABASE_URL: postgresql://mkb:${MKB_DATABASE_PASSWORD:?run deploy/up}@/mkb?host=/var/run/postgresql
  MKB_BROKER_URL: redis://mkb:${MKB_BROKER_PASSWORD:?run deploy/up}@redis:6379/0

x-part: &part
  <<: *confined
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

# A worker listens on no port. It touches this file whenever it has reported to the database.
x-heartbeat: &heartbeat
  MKB_HEARTBEAT_FILE: /tmp/heartbeat
x-worker: &worker
  <<: *part
  healthcheck:
    <<: *often
    test: find /tmp/heartbeat -mmin -1 | grep -q .

services:
  postgres:
    <<: *confined
    image: postgres:17.10-bookworm
    user: postgres
    command: sh /etc/mkb/start.sh
    environment:
      POSTGRES_PASSWORD: ${MKB_POSTGRES_PASSWORD:?run deploy/up}
      PGUSER: postgres
      PGPASSWORD: ${MKB_POSTGRES_PASSWORD:?run deploy/up}
      MKB_DATABASE_PASSWORD: ${MKB_DATABASE_PASSWORD:?run deploy/up}
    volumes:
      - postgres:/var/lib/postgresql/data
      - socket:/var/run/postgresql
      - ./deploy/postgres:/etc/mkb:ro
      - ./deploy/postgres/init.sql:/docker-entrypoint-initdb.d/init.sql:ro
    networks: [farm]
    mem_limit: ${MKB_POSTGRES_MEMORY:-4g}
    shm_size: 256mb
    stop_grace_period: 1m
    healthcheck:
      <<: *often
      # The image first runs a server with no addresses, to set the database up.
      test: psql --no-align --tuples-only --command 'SHOW listen_addresses' | grep -q .

  redis:
    <<: *confined
    image: redis:7.4.9-bookworm
    user: redis
    command: sh /etc/mkb/start.sh
    environment:
      REDISCLI_AUTH: ${MKB_BROKER_PASSWORD:?run deploy/up}
      MKB_BROKER_PASSWORD: ${MKB_BROKER_PASSWORD:?run deploy/up}
      MKB_DEVICE_BROKER_PASSWORD: ${MKB_DEVICE_BROKER_PASSWORD:?run deploy/up}
    volumes:
      - ./deploy/redis:/etc/mkb:ro
    tmpfs: [/tmp, /data] # Or each start would leave a volume behind.
    networks: [farm]
    mem_limit: 256m
    healthcheck:
      <<: *often
      test: redis-cli -p 6379 --user mkb ping | grep -q PONG

  migrate:
    <<: *confined
    build: { context: ., target: api }
    command: mkb admin migrate
    restart: "no"
    environment:
      <<: *as-owner
      MKB_DEVICE_PASSWORD: ${MKB_DEVICE_PASSWORD:?run deploy/up}
    volumes:
      - socket:/var/run/postgresql
    network_mode: none
    mem_limit: 2g
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *part
    build: { context: ., target: api }
    command: mkb serve --no-workers --host 0.0.0.0 --port 8000
    environment:
      <<: *as-owner
      MKB_METRICS_TOKEN: ${MKB_METRICS_PASSWORD:?run deploy/up}
      MKB_PATIENCE_SECONDS: ${MKB_PATIENCE_SECONDS:-}
      # A TLS proxy on the host reaches us from Docker's gateway, and must be believed about https.
      FORWARDED_ALLOW_IPS: "*"
    volumes:
      - socket:/var/run/postgresql
      - api:/var/lib/mkb
    networks: [farm, monitoring, outside]
    mem_limit: ${MKB_API_MEMORY:-8g}
    ports: ["${MKB_LISTEN:-127.0.0.1}:${MKB_API_PORT:-8000}:8000"]
    healthcheck:
      <<: *often
      test: curl --fail --silent --noproxy '*' http://127.0.0.1:8000/healthz

  agent:
    <<: *worker
    build: { context: ., target: agent }
    command: mkb worker agent
    env_file: deploy/secrets/models.env
    environment:
      <<: [*as-owner, *heartbeat]
    volumes:
      - socket:/var/run/postgresql
      - agent:/var/lib/mkb
    networks: [farm, outside]
    mem_limit: ${MKB_AGENT_MEMORY:-8g}
    extra_hosts: ["host.docker.internal:host-gateway"]

  builder:
    <<: *worker
    build:
      context: .
      target: builder
      args:
        KITS: ${MKB_KITS-ndk mnn-android mnn-arm64 mnn-tree}
    command: mkb worker builder --slots ${MKB_BUILDER_SLOTS:-2}
    environment:
      <<: [*as-owner, *heartbeat]
    volumes:
      - socket:/var/run/postgresql
      - builder:/var/lib/mkb
    networks: [farm]
    cpuset: &building ${MKB_BUILDER_CPUS:-${MKB_OTHER_CPUS}}
    mem_limit: ${MKB_BUILDER_MEMORY:-12g}
    pids_limit: 2048

  device:
    <<: *worker
    build: { context: ., target: device }
    command: mkb worker device --name server
    environment: &as-device
      <<: *heartbeat
      MKB_DATABASE_URL: postgresql://mkb_device:${MKB_DEVICE_PASSWORD:?run deploy/up}@/mkb?host=/var/run/postgresql
      MKB_BROKER_URL: redis://mkb_device:${MKB_DEVICE_BROKER_PASSWORD:?run deploy/up}@redis:6379/0
    volumes:
      - socket:/var/run/postgresql:ro
      - device:/var/lib/mkb
    networks: [farm]
    cpuset: ${MKB_TIMED_CPUS:?run deploy/up}
    mem_limit: ${MKB_DEVICE_MEMORY:-12g}
    pids_limit: 2048

  # COMPOSE_PROFILES=sim in .env turns it on.
  simulator:
    <<: *worker
    profiles: [sim]
    build: { context: ., target: simulator }
    command: >-
      mkb worker device --name simulator
      --target sim:cortex-a510 --target sim:cortex-a715 --target sim:cortex-x3 --target qemu-arm64
    environment: *as-device
    volumes:
      - socket:/var/run/postgresql:ro
      - simulator:/var/lib/mkb
    networks: [farm]
    cpuset: *building
    mem_limit: ${MKB_DEVICE_MEMORY:-12g}
    pids_limit: 2048

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: nobody
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=180d
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
    secrets: [metrics.token]
    networks: [monitoring]
    mem_limit: 1g
    healthcheck:
      <<: *often
      test: http_proxy= wget -q -O /dev/null http://127.0.0.1:9090/-/ready

  grafana:
    <<: *confined
    image: grafana/grafana:12.4.3
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${MKB_GRAFANA_PASSWORD:?run deploy/up}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/health.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    networks: [monitoring, outside]
    mem_limit: 1g
    ports: ["${MKB_LISTEN:-127.0.0.1}:${MKB_GRAFANA_PORT:-3000}:3000"]
    healthcheck:
      <<: *often
      test: http_proxy= wget -q -O /dev/null http://127.0.0.1:3000/api/health

networks:
  farm: { internal: true }
  monitoring: { internal: true }
  outside: {}

secrets:
  metrics.token: { file: deploy/secrets/metrics.token }

volumes:
  postgres: {}
  socket: {}
  api: {}
  agent: {}
  builder: {}
  device: {}
  simulator: {}
  prometheus: {}
  grafana: {}
