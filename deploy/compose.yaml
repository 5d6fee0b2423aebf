# Three replicas on PostgreSQL. The folder named by ASKFIRST_DIR holds askfirst.toml, .env and the
# tool files, and its settings say: database = "${DATABASE_URL}"
#
#   export ASKFIRST_DIR=/srv/askfirst ASKFIRST_USER="$(id -u)" POSTGRES_PASSWORD=…   # letters and digits
#   docker compose -f deploy/compose.yaml up -d --build
name: askfirst

services:
  bot:
    build: ..
    restart: unless-stopped
    stop_grace_period: 45s
    user: ${ASKFIRST_USER:?Set it to the id of the user who owns ASKFIRST_DIR}
    volumes:
      - ${ASKFIRST_DIR:?Set it to the folder that holds askfirst.toml}:/data
    environment:
      DATABASE_URL: postgresql://askfirst:${POSTGRES_PASSWORD:?Choose a password}@database/askfirst
    depends_on:
      database:
        condition: service_healthy
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:9464/readyz", timeout=5)
      interval: 15s
      start_period: 30s
    deploy:
      replicas: 3

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: askfirst
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
    volumes:
      - records:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=askfirst]
      interval: 5s

volumes:
  records:
