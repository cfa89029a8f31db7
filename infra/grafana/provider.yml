apiVersion: 1
providers:
  - name: gozero
    type: file
    options:
      path: /etc/grafana/dashboards
