# One image for every service. Build it from the repository's root: docker build -f infra/Dockerfile .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN pip install --no-cache-dir "uv>=0.8"
ENV UV_PROJECT_ENVIRONMENT=/opt/fieldcast UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --locked --no-cache --no-default-groups --no-install-project
COPY schemas schemas
COPY shared shared
COPY services services
RUN uv sync --locked --no-cache --no-default-groups --no-editable

FROM ${BASE}
# The wheels of LightGBM and rasterio expect these from the system.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/fieldcast /opt/fieldcast
ENV PATH=/opt/fieldcast/bin:${PATH} HOME=/tmp
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["fieldcast"]
