# One machine that keeps itself up to date: docker compose -f infra/compose.yaml up -d --build
# Only services that ask for a secret are published, and only on loopback.
name: gozero

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: gozero
  AWS_SECRET_ACCESS_KEY: ${GOZERO_S3_SECRET:?set GOZERO_S3_SECRET}

x-ray-node: &ray-node
  build: {context: .., dockerfile: infra/Dockerfile}
  restart: unless-stopped
  shm_size: 4gb
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_DEFAULT_REGION: us-east-1
    GOZERO_ROOT: s3://gozero
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # All but the S3 gateway, which checks credentials, stays inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=1000
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *credentials
    ports: ["127.0.0.1:8333:8333"]
    volumes: [s3:/data]

  ray:
    <<: *ray-node
    command: ray start --head --block --port=6379 --dashboard-host=0.0.0.0 --disable-usage-stats
    ports: ["127.0.0.1:8265:8265"]
    depends_on: [s3]

  scheduler:
    <<: *ray-node
    # It joins the cluster as a node without cores, since a Ray driver must run on a node.
    command:
      - sh
      - -c
      - >-
        ray start --address=ray:6379 --num-cpus=0 &&
        RAY_ADDRESS=ray:6379 exec gozero schedule /opt/gozero/jobs/retrain.yaml --host=0.0.0.0
    volumes: [../jobs:/opt/gozero/jobs:ro]
    stop_grace_period: 1m
    depends_on:
      ray: {condition: service_started, restart: true}

  pushgateway:
    image: prom/pushgateway:v1.11.1
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus --storage.tsdb.retention.time=1y
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GOZERO_GRAFANA_PASSWORD:?set GOZERO_GRAFANA_PASSWORD}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/gozero.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/gozero.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/gozero.json:ro
      - grafana:/var/lib/grafana

volumes:
  s3:
  prometheus:
  grafana:
