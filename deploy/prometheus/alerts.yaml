# A delta_ sample counts what happened since the one before, so these rules use
# sum_over_time where rate and increase would be wrong.
groups:
  - name: tools
    rules:
      - alert: ToolFailing
        expr: |
          sum by (server, gen_ai_tool_name) (sum_over_time(delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", error_type!~"|cancelled"}[15m]))
          /
          (sum by (server, gen_ai_tool_name) (sum_over_time(delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call"}[15m])) >= 20)
          > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.gen_ai_tool_name }} on {{ $labels.server }} fail"

      - alert: ToolSlow
        expr: |
          histogram_quantile(0.95, sum by (server, gen_ai_tool_name, le) (sum_over_time(delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call"}[15m]))) > 5
          and
          sum by (server, gen_ai_tool_name) (sum_over_time(delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call"}[15m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of calls to {{ $labels.gen_ai_tool_name }} on {{ $labels.server }} take more than 5 s"

      - alert: CallsAbandoned
        expr: |
          sum by (server) (sum_over_time(delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", error_type="abandoned"}[15m])) >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} calls to {{ $labels.server }} got no answer; it may be crashing or out of reach"

  - name: collector
    rules:
      - alert: CollectorDown
        expr: up{job="collector"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The Collector is down; proxies that exit now lose their unsent metrics"

      - alert: CollectorQueueFilling
        expr: max by (instance, exporter) (otelcol_exporter_queue_size / otelcol_exporter_queue_capacity) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.exporter }} is {{ $value | humanizePercentage }} full; check its backend"

      - alert: CollectorRefusing
        expr: |
          sum by (instance) (increase(otelcol_receiver_refused_spans{receiver="otlp"}[5m])) > 0
          or
          sum by (instance) (increase(otelcol_receiver_refused_metric_points{receiver="otlp"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The Collector turns data away; it is short of memory, or a queue is full"

      # The second half of each pair catches a counter whose first sample is not zero.
      - alert: CollectorDropping
        expr: |
          sum by (instance, exporter) (
            increase(otelcol_exporter_send_failed_spans[15m]) > 0
            or otelcol_exporter_send_failed_spans > 0 unless otelcol_exporter_send_failed_spans offset 15m
            or increase(otelcol_exporter_send_failed_metric_points{exporter="otlphttp/metrics"}[15m]) > 0
            or otelcol_exporter_send_failed_metric_points{exporter="otlphttp/metrics"} > 0 unless otelcol_exporter_send_failed_metric_points offset 15m
          )
        labels: {severity: critical}
        annotations:
          summary: "The backend of {{ $labels.exporter }} refused data for good; the Collector's log says why"
