apiVersion: 1
providers:
  - name: tooltap
    type: file
    options:
      path: /etc/grafana/dashboards
