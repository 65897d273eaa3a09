# One image for every service. Build it from the repository's root:
#   docker build -f infra/Dockerfile .                 the CPU image, without torch
#   docker build -f infra/Dockerfile --target gpu .    with torch, TabPFN and onnxruntime for CUDA
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/fieldcast UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock README.md LICENSE ./
RUN uv sync --locked --no-default-groups --no-install-project
COPY schemas schemas
COPY shared shared
COPY services services
RUN uv sync --locked --no-default-groups --no-editable

FROM build AS build-gpu
# onnxruntime and onnxruntime-gpu are the same module, so the first must go.
RUN uv sync --locked --no-default-groups --no-editable --group gpu --no-install-package onnxruntime

FROM ${BASE} AS runtime
# The wheels of LightGBM and rasterio expect these from the system. Debian drops old versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/fieldcast/bin:${PATH} HOME=/tmp
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["fieldcast"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/fieldcast /opt/fieldcast
# CUDA comes in torch's wheels, where onnxruntime would not look. The node's driver is mounted at the last.
ARG WHEELS=/opt/fieldcast/lib/python3.11/site-packages/nvidia
ENV LD_LIBRARY_PATH=${WHEELS}/cu13/lib:${WHEELS}/cudnn/lib:/usr/local/nvidia/lib64
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=build /opt/fieldcast /opt/fieldcast
