FROM python:3.11-slim

# PyPI's torch for Linux brings gigabytes of CUDA. Give an index of CPU builds to leave them out.
ARG PIP_EXTRA_INDEX_URL
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY scaleenv scaleenv
COPY agents agents
COPY configs configs
RUN pip install --no-cache-dir --constraint constraints.txt '.[kubernetes]' tzdata

# The chart makes all but /tmp read-only.
ENV HOME=/tmp USER=scaleenv OMP_NUM_THREADS=1
WORKDIR /tmp
USER 65532:65532
ENTRYPOINT ["scaleenv"]
