# PostgreSQL, two web processes and two workers, for the nginx of this machine. See docs/production.md.
name: countersign

x-console: &console
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  environment: &environment
    COUNTERSIGN_ORIGIN: ${COUNTERSIGN_ORIGIN:?Set it in deploy/.env}
    DATABASE_URL: postgresql://countersign:${CONSOLE_PASSWORD:?Set it in deploy/.env}@postgres/countersign
  volumes: ["data:/var/lib/countersign"]
  depends_on:
    postgres: { condition: service_healthy }

services:
  postgres:
    image: postgres:17
    command: postgres -c max_locks_per_transaction=256 -c log_error_verbosity=terse
    shm_size: 256m  # parallel queries outgrow Docker's 64 MB
    restart: unless-stopped
    environment:
      POSTGRES_DB: countersign
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?Set it in deploy/.env}
      CONSOLE_PASSWORD: ${CONSOLE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
      - ./role.sql:/docker-entrypoint-initdb.d/role.sql:ro
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=postgres"]
      interval: 2s
      retries: 30

  web-1:
    <<: *console
    ports: ["127.0.0.1:8001:8000"]
  web-2:
    <<: *console
    ports: ["127.0.0.1:8002:8000"]
  worker:
    <<: *console
    command: worker # every queue, with its own scheduler; --queues narrows it
    # Workers alone get the executors' secrets.
    environment:
      <<: *environment
      COUNTERSIGN_EXECUTORS_FILE: /run/secrets/executors
    secrets: [executors]
    stop_grace_period: 60s
    deploy: { replicas: 2 }

  # For init, migrate, grant, backup, restore and rotate: docker compose run --rm owner COMMAND
  owner:
    <<: *console
    profiles: [owner]
    restart: "no"
    environment:
      COUNTERSIGN_ORIGIN: ${COUNTERSIGN_ORIGIN}
      DATABASE_URL: postgresql://postgres:${OWNER_PASSWORD}@postgres/countersign

secrets:
  executors: { file: ./executors.yaml }

volumes:
  data:
  database:
