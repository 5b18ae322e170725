# One host: the site, PostgreSQL, Redis and two workers. Put a TLS proxy in front of port 8000.
# See docs/operators.md.
name: segpanel

x-segpanel: &segpanel
  build: .
  restart: unless-stopped
  init: true
  env_file: [{path: .env, required: false}]
  environment:
    SEGPANEL_PUBLIC_URL: ${SEGPANEL_PUBLIC_URL:?the address that people will use}
    SEGPANEL_DATABASE_URL: postgresql://segpanel:${POSTGRES_PASSWORD:?letters and digits}@database/segpanel
    SEGPANEL_BROKER_URL: redis://broker:6379/0
    # The port is published on loopback alone, so every request comes through the proxy.
    SEGPANEL_TRUSTED_PROXY: "*"
  volumes: [data:/data]
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_started}

services:
  web:
    <<: *segpanel
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s
  worker:
    <<: *segpanel
    command: [worker, --queue, cpu]
  models:
    <<: *segpanel
    command: [worker, --queue, gpu]
    # With the NVIDIA Container Toolkit, add:  gpus: all
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: segpanel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, segpanel]
      interval: 5s
  broker:
    image: redis:7
    restart: unless-stopped
    # It carries only job numbers, and workers find a job whose message was lost.
    command: [redis-server, --save, ""]

volumes:
  data:
  database:
