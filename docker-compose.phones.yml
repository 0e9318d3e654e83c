# Opens PostgreSQL and Redis to phone hosts, over TLS. `deploy/up --phones ADDRESS` turns it on.
services:
  postgres:
    environment: { MKB_TLS: "on" }
    secrets: [tls.crt, tls.key]
    networks: [lab]
    ports: ["${MKB_PHONES_LISTEN:?run deploy/up --phones ADDRESS}:5432:5432"]

  redis:
    environment: { MKB_TLS: "on" }
    secrets: [tls.crt, tls.key]
    networks: [lab]
    ports: ["${MKB_PHONES_LISTEN:?run deploy/up --phones ADDRESS}:6380:6380"]

# Docker publishes no port of a container whose networks are all internal.
networks:
  lab: {}

secrets:
  tls.crt: { file: deploy/secrets/phone-host/farm.crt }
  tls.key: { file: deploy/secrets/farm.key }
