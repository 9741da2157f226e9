# Two daemons that share PostgreSQL. docs/running.md says how to make secrets/tokens and .env.
name: canplace-fleet
x-daemon: &daemon
  extends: { file: compose.yaml, service: canplaced }
  environment:
    CANPLACED_DATA: postgresql://canplace@database/canplace
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env}
  depends_on:
    database: { condition: service_healthy }
  volumes: !reset []
services:
  first:
    <<: *daemon
  second:
    <<: *daemon
    build: !reset null
    pull_policy: never
    ports: !override ["127.0.0.1:7478:7477", "127.0.0.1:9478:9477"]
  database:
    image: postgres:15
    restart: unless-stopped
    environment: { POSTGRES_USER: canplace, POSTGRES_PASSWORD: *password }
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, canplace]
      interval: 2s
      retries: 30
secrets:
  tokens: { file: secrets/tokens }
volumes:
  database:
