# The Collector pushes tooltap's metrics: start with --web.enable-remote-write-receiver.
global:
  scrape_interval: 15s
  evaluation_interval: 1m

storage:
  tsdb:
    # Samples keep the proxy's time, and come late after an outage.
    out_of_order_time_window: 30d

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: collector
    static_configs:
      - targets: ["collector:8888"]
