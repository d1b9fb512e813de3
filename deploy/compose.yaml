# A Prefect server on PostgreSQL, and a worker that runs every project in a folder each night.
# Copy env.example to .env, fill it in, then: docker compose up --detach --build
name: agreement

x-agreement: &agreement
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 12

  server:
    <<: *agreement
    # Prefect's own server, closed to web pages other than its UI.
    command: uvicorn --factory agreement_core.flows.origins:create_server --host 0.0.0.0 --port 4200 --no-access-log
    environment:
      AGREEMENT_SERVER_HOSTS: server # what the worker calls it
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: database
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: *password
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
    # Loopback only: the server asks for no password, and whoever reaches it can run code on the worker.
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/ready').raise_for_status()"]
      interval: 10s
      start_period: 3m

  worker:
    <<: *agreement
    command: prefect worker start --pool agreement --type process --limit 1 --install-policy never
    user: ${PROJECTS_OWNER:?set it in deploy/.env}
    environment:
      PREFECT_API_URL: &api http://server:4200/api
    env_file:
      - { path: secrets.env, required: false }
    volumes:
      - ${PROJECTS:?set it in deploy/.env}:/projects
    depends_on:
      server: { condition: service_healthy }

  register:
    <<: *agreement
    command: prefect --no-prompt deploy --prefect-file /etc/agreement/prefect.yaml --name all-projects
    restart: on-failure # until the worker has made the pool
    environment:
      PREFECT_API_URL: *api
      AGREEMENT_PROJECTS: /projects
    depends_on:
      worker: { condition: service_started }

volumes:
  database:
