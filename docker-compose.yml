# See docs/operating.md. Settings come from the environment, or from a file .env beside this one.
x-gfxtriage: &gfxtriage
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  volumes:
    - files:/var/lib/gfxtriage
  environment:
    DATABASE_URL: postgres://gfxtriage:${POSTGRES_PASSWORD:-gfxtriage}@postgres/gfxtriage
    # Open is safe only while the port is published on loopback.
    GFXTRIAGE_ACCESS: ${GFXTRIAGE_ACCESS:-open}
    GFXTRIAGE_PUBLIC_URL: ${GFXTRIAGE_PUBLIC_URL:-http://localhost:8080}
    GFXTRIAGE_LOG_FORMAT: json
    GFXTRIAGE_SOURCES:
    GFXTRIAGE_LOOKBACK_DAYS:
    GFXTRIAGE_RESERVE_PERCENT:
    GFXTRIAGE_CLIENT_ID:
    GFXTRIAGE_CLIENT_SECRET:
    GFXTRIAGE_CHAT_WEBHOOK:
    GITHUB_API_URL:
    GITHUB_TOKEN:
    GITHUB_APP_ID:
    # A path in the containers, such as /var/lib/gfxtriage/app.pem.
    GITHUB_APP_KEY_FILE:
    GITHUB_WEBHOOK_SECRET:
    BUILDKITE_API_TOKEN:
    JENKINS_TOKEN:
    JIRA_URL:
    JIRA_EMAIL:
    JIRA_TOKEN:
  healthcheck:
    test: ["CMD", "curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/readyz"]
    interval: 15s
    timeout: 10s
    start_period: 60s

services:
  postgres:
    image: postgres:17
    command: ["postgres", "-c", "shared_buffers=512MB"]
    shm_size: 512m
    restart: unless-stopped
    environment:
      POSTGRES_USER: gfxtriage
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-gfxtriage}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "gfxtriage"]
      interval: 5s
      retries: 12

  web:
    <<: *gfxtriage
    command: ["serve", "--no-worker", "--listen", "0.0.0.0:8080"]
    ports:
      - "127.0.0.1:8080:8080"

  worker:
    <<: *gfxtriage
    command: ["worker", "--health-listen", "127.0.0.1:8080"]

volumes:
  database:
  files:
