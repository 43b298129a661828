# Visnyk's production roles on one machine, with a mail catcher in place of a mail server. See docs/how-to/deploy.md.
name: visnyk

x-visnyk: &visnyk
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  init: true
  environment:
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
    DATABASE_URL: postgres://visnyk:${POSTGRES_PASSWORD:?set it in .env}@postgres/visnyk
    REDIS_URL: redis://redis:6379/0
    KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    SMTP_URL: ${SMTP_URL:-smtp://mail:1025}
    EMAIL_FROM: ${EMAIL_FROM:-visnyk@example.org}
    VISNYK_PUBLIC_URL: ${VISNYK_PUBLIC_URL:-http://127.0.0.1:8000}
  env_file: .env

x-role: &role
  <<: *visnyk
  restart: unless-stopped
  stop_grace_period: 60s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}
    kafka: {condition: service_started}

services:
  migrate:
    <<: *visnyk
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *role
    command: [web]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s

  worker:
    <<: *role
    command: [worker]

  scheduler:
    <<: *role
    command: [scheduler]

  consume:
    <<: *role
    command: [consume]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: visnyk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that the image runs during its first set-up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=visnyk]
      interval: 2s
      retries: 60

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: [redis-server, --save, ""]

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  mail:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]

volumes:
  postgres:
  kafka:
