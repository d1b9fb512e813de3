# From the top of the clone: docker build --file deploy/Dockerfile --tag agreement .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/agreement \
    && /opt/agreement/bin/pip install --no-cache-dir --constraint constraints.txt ".[dask,s3]"

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home agreement \
    && install --directory --owner agreement /projects
COPY --from=build /opt/agreement /opt/agreement
COPY deploy/prefect.yaml /etc/agreement/prefect.yaml
# Prefect's own files go under /tmp, so that any user can run the image.
ENV PATH=/opt/agreement/bin:$PATH \
    HOME=/tmp \
    PREFECT_UI_STATIC_DIRECTORY=/tmp/prefect-ui \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false
USER 10001
WORKDIR /projects
CMD ["agreement", "--help"]
