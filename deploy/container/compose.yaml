# One daemon, with its worlds in a volume. docs/running.md says how to make secrets/tokens.
name: canplace
services:
  canplaced:
    image: canplace
    build: { context: ../.., dockerfile: deploy/container/Dockerfile }
    pull_policy: build
    restart: unless-stopped
    # Loopback only. For other hosts, first mount a certificate and set CANPLACED_TLS_CERT and CANPLACED_TLS_KEY.
    ports: ["127.0.0.1:7477:7477", "127.0.0.1:9477:9477"]
    secrets: [tokens]
    volumes: ["worlds:/var/lib/canplace"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
secrets:
  tokens: { file: secrets/tokens }
volumes:
  worlds:
