# promtool test rules deploy/prometheus/alerts_test.yaml
# Samples are a minute apart; "3x20" is 21 samples of 3, and "_" is none.
rule_files: [alerts.yaml]

tests:
  - name: failures count in a busy tool; cancellations and a quiet tool do not
    interval: 1m
    input_series:
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="bad", instance="1"}
        values: 3x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="bad", instance="2", error_type="tool_error"}
        values: 3x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="good"}
        values: 9x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="good", error_type="-32603"}
        values: 1x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="good", error_type="cancelled"}
        values: 9x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="quiet", error_type="tool_error"}
        values: 1x20
    alert_rule_test:
      - {alertname: ToolFailing, eval_time: 5m}
      - alertname: ToolFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, server: s, gen_ai_tool_name: bad}
            exp_annotations: {summary: 50% of calls to bad on s fail}
      - {alertname: ToolFailing, eval_time: 40m}

  - name: a slow tool, and a quick one
    interval: 1m
    input_series:
      - series: delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call", server="s", gen_ai_tool_name="slow", le="5"}
        values: 9x20
      - series: delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call", server="s", gen_ai_tool_name="slow", le="10"}
        values: 10x20
      - series: delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call", server="s", gen_ai_tool_name="slow", le="+Inf"}
        values: 10x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="slow"}
        values: 10x20
      - series: delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call", server="s", gen_ai_tool_name="quick", le="5"}
        values: 99x20
      - series: delta_mcp_server_operation_duration_seconds_bucket{mcp_method_name="tools/call", server="s", gen_ai_tool_name="quick", le="+Inf"}
        values: 100x20
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", gen_ai_tool_name="quick"}
        values: 100x20
    alert_rule_test:
      - alertname: ToolSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, server: s, gen_ai_tool_name: slow}
            exp_annotations: {summary: Over 5% of calls to slow on s take more than 5 s}
      - {alertname: ToolSlow, eval_time: 40m}

  - name: proxies that leave one sample each add up
    interval: 1m
    input_series:
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", error_type="abandoned", instance="1"}
        values: "4"
      - series: delta_mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call", server="s", error_type="abandoned", instance="2"}
        values: _x10 1
    alert_rule_test:
      - {alertname: CallsAbandoned, eval_time: 9m}
      - alertname: CallsAbandoned
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, server: s}
            exp_annotations: {summary: 5 calls to s got no answer; it may be crashing or out of reach}

  - name: a restart, and an outage
    interval: 1m
    input_series:
      - series: up{job="collector"}
        values: 1 0 1 0 0 0
    alert_rule_test:
      - {alertname: CollectorDown, eval_time: 1m}
      - alertname: CollectorDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: collector}
            exp_annotations: {summary: The Collector is down; proxies that exit now lose their unsent metrics}

  - name: a queue fills, and then data is refused
    interval: 1m
    input_series:
      - series: otelcol_exporter_queue_size{exporter="otlphttp/traces"}
        values: 40x9 75x30
      - series: otelcol_exporter_queue_capacity{exporter="otlphttp/traces"}
        values: 100x40
      - series: otelcol_receiver_refused_spans{receiver="otlp", instance="a"}
        values: 7x19 8+1x20
      - series: otelcol_receiver_refused_metric_points{receiver="otlp", instance="b"}
        values: 0x19 1+1x20
      - series: otelcol_receiver_refused_metric_points{receiver="otlp/queued", instance="c"}
        values: 0+1x40
    alert_rule_test:
      - {alertname: CollectorQueueFilling, eval_time: 9m}
      - alertname: CollectorQueueFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, exporter: otlphttp/traces}
            exp_annotations: {summary: The queue of otlphttp/traces is 75% full; check its backend}
      - {alertname: CollectorRefusing, eval_time: 19m}
      - alertname: CollectorRefusing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: &refusing {summary: "The Collector turns data away; it is short of memory, or a queue is full"}
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: *refusing

  - name: a drop counts, even in a counter's first sample; an attempt that is repeated does not
    interval: 1m
    input_series:
      - series: otelcol_exporter_send_failed_spans{exporter="otlphttp/traces"}
        values: 0x19 3x30
      - series: otelcol_exporter_send_failed_metric_points{exporter="otlphttp/metrics"}
        values: _x20 1x30
      - series: otelcol_exporter_send_failed_metric_points{exporter="prometheusremotewrite"}
        values: 0+1x50
    alert_rule_test:
      - {alertname: CollectorDropping, eval_time: 19m}
      - alertname: CollectorDropping
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, exporter: otlphttp/traces}
            exp_annotations: {summary: The backend of otlphttp/traces refused data for good; the Collector's log says why}
          - exp_labels: {severity: critical, exporter: otlphttp/metrics}
            exp_annotations: {summary: The backend of otlphttp/metrics refused data for good; the Collector's log says why}
      - {alertname: CollectorDropping, eval_time: 50m}
