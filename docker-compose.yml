# Replicas behind a proxy, a job worker and PostgreSQL. docs/deployment.md says how to make .env.
name: sayso

x-sayso: &sayso
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"] # keeps a downloaded SAYSO_ENCODER
  env_file: .env # any further SAYSO_* settings
  environment:
    SAYSO_DATABASE_URL: postgresql://sayso:${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}@database/sayso
    SAYSO_ENCRYPTION_KEY: ${SAYSO_ENCRYPTION_KEY:?set it in .env, from openssl rand -hex 32}
    SAYSO_ADMIN_KEY: ${SAYSO_ADMIN_KEY:?set it in .env, from openssl rand -hex 32}
    SAYSO_RUN_JOBS: "false"
  depends_on:
    database:
      condition: service_healthy

services:
  api:
    <<: *sayso
    deploy:
      replicas: 2

  worker:
    <<: *sayso
    command: [worker]
    depends_on:
      api: # which sets the database up
        condition: service_healthy
    healthcheck:
      disable: true # the image's check is for the HTTP port

  proxy:
    image: nginx:1.31-alpine
    restart: unless-stopped
    ports: ["${LISTEN:-127.0.0.1:8000}:8000"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    depends_on:
      api:
        condition: service_healthy

  database:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, from openssl rand -hex 32}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that sets the database up does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sayso]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
