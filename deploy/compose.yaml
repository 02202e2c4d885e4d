# docker compose up                       one server on SQLite, at 127.0.0.1:50051
# docker compose --profile gpu up         and one with the host's GPUs, at 127.0.0.1:50060
# docker compose --profile replicas up    and three on PostgreSQL, at 127.0.0.1:50061 to 50063,
#                                         with Prometheus at 127.0.0.1:9090
#
# All of them want TLS and a token, which the first to start makes:
#   docker compose cp server:/var/lib/tensorand/credentials/client .
name: tensorand

x-server: &server
  image: tensorand
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-replica: &replica
  <<: *server
  profiles: [replicas]
  environment:
    TENSORAND_SERVER_STATE: postgresql:///tensorand?host=/run/postgresql&user=tensorand
    TENSORAND_SERVER_METRICS_LISTEN: 0.0.0.0:9464
  volumes:
    - credentials:/var/lib/tensorand/credentials
    - postgresql-socket:/run/postgresql
  depends_on:
    postgresql: {condition: service_healthy}

services:
  # Only this one builds the image: builds of one tag that run at once collide.
  server:
    <<: *server
    pull_policy: missing
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    ports: ["127.0.0.1:50051:50051"]
    volumes:
      - state:/var/lib/tensorand
      - credentials:/var/lib/tensorand/credentials

  gpu:
    <<: *server
    profiles: [gpu]
    ports: ["127.0.0.1:50060:50051"]
    volumes:
      - gpu-state:/var/lib/tensorand
      - credentials:/var/lib/tensorand/credentials
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:50061:50051"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:50062:50051"]

  replica-3:
    <<: *replica
    ports: ["127.0.0.1:50063:50051"]

  # It has no network. The replicas reach it through a socket in a volume, so it needs no password.
  postgresql:
    image: postgres:18
    profiles: [replicas]
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: tensorand
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - postgresql:/var/lib/postgresql
      - postgresql-socket:/run/postgresql
    healthcheck:
      # The server that first fills the volume does not listen on TCP, and so does not pass.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tensorand]
      interval: 2s
      start_period: 1m

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [replicas]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

volumes:
  credentials:
  state:
  gpu-state:
  postgresql:
  postgresql-socket:
  prometheus:
