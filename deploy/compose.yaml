# The study storage and the MLflow server that all workers share. docs/fleet.md has the steps.
# MLflow has no login of its own, so set LISTEN only to an address on a private network.
version: "3.8"
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: tuner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a password}
    ports: ["${LISTEN:-127.0.0.1}:5432:5432"]
    volumes: ["studies:/var/lib/postgresql/data"]
    restart: unless-stopped
  mlflow:
    image: flink-tuner  # it has the MLflow that the workers have
    entrypoint: [mlflow, server, --host, 0.0.0.0]
    environment:
      MLFLOW_BACKEND_STORE_URI: sqlite:////data/mlflow.db
      MLFLOW_ARTIFACTS_DESTINATION: /data/artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: ${MLFLOW_HOST:-localhost}:5000,${LISTEN:-127.0.0.1}:5000,localhost:5000,127.0.0.1:5000
      # MLflow refuses the POSTs of its own UI unless the page's origin is localhost or one of these.
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: http://${MLFLOW_HOST:-localhost}:5000,http://${LISTEN:-127.0.0.1}:5000
      MLFLOW_DISABLE_TELEMETRY: "true"
    ports: ["${LISTEN:-127.0.0.1}:5000:5000"]
    volumes: ["mlflow:/data"]
    restart: unless-stopped
volumes:
  studies:
  mlflow:
