# From the repository's root: docker build -f infra/Dockerfile -t gozero:0.2.1 .
FROM python:3.11-slim-bookworm

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends diamond-aligner tini tzdata wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 gozero

WORKDIR /opt/gozero
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY gozero gozero
RUN pip install --no-cache-dir --constraint constraints.txt .
COPY jobs jobs

USER 1000
WORKDIR /home/gozero
ENV RAY_USAGE_STATS_ENABLED=0
ENTRYPOINT ["tini", "--"]
CMD ["gozero", "--help"]
