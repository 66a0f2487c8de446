# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: one missed scrape is no outage
    interval: 1m
    input_series:
      - { series: 'up{job="fabinspect"}', values: 1 0 1 0 0 0 }
    alert_rule_test:
      - { alertname: FabinspectDown, eval_time: 2m }
      - alertname: FabinspectDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: fabinspect, severity: critical }
            exp_annotations:
              summary: The agent does not answer, or refuses Prometheus's token. Read its log.

  - name: a job with no target is an outage
    interval: 1m
    alert_rule_test:
      - { alertname: FabinspectDown, eval_time: 0m }
      - alertname: FabinspectDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: fabinspect, severity: critical }
            exp_annotations:
              summary: The agent does not answer, or refuses Prometheus's token. Read its log.

  - name: one restart is no loop
    interval: 1m
    input_series:
      - { series: 'process_start_time_seconds{job="fabinspect"}', values: 1 2 2 3 4 }
    alert_rule_test:
      - { alertname: FabinspectRestarting, eval_time: 2m }
      - alertname: FabinspectRestarting
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: fabinspect, severity: warning }
            exp_annotations:
              summary: The agent has restarted 3 times in 15 minutes. Read its log.

  - name: a short drop is no disconnection
    interval: 1m
    input_series:
      - { series: 'fabinspect_connected{tool="se-01"}', values: 1 0 1 0 0 0 }
    alert_rule_test:
      - { alertname: FabinspectDisconnected, eval_time: 2m }
      - alertname: FabinspectDisconnected
        eval_time: 5m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: critical }
            exp_annotations:
              summary: The agent cannot hear se-01. Check the broker, the login and other agents.

  - name: commits keep failing
    interval: 1m
    input_series:
      - { series: 'fabinspect_store_writable', values: 1 1 0 0 }
    alert_rule_test:
      - { alertname: FabinspectCannotStore, eval_time: 1m }
      - alertname: FabinspectCannotStore
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The agent cannot store results, so measurements wait. Free some of its disk.

  - name: a disk that fills, beside a steady one
    interval: 1m
    input_series:
      - { series: 'fabinspect_disk_free_bytes{instance="a"}', values: 50e9-1e8x60 }
      - { series: 'fabinspect_disk_free_bytes{instance="b"}', values: 5e9x60 }
    alert_rule_test:
      - { alertname: FabinspectDiskFilling, eval_time: 20m }
      - alertname: FabinspectDiskFilling
        eval_time: 50m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: The agent's disk is nearly full, or will be within a day. Lower retention.raw_gb.

  - name: a queue that never empties, beside bursts
    interval: 1m
    input_series:
      - { series: 'fabinspect_queue_depth{tool="se-01"}', values: 0 200x20 }
      - { series: 'fabinspect_queue_depth{tool="se-02"}', values: 0 200x2 0 200x2 0 200x2 0 200x2 }
    alert_rule_test:
      - { alertname: FabinspectFallingBehind, eval_time: 5m }
      - alertname: FabinspectFallingBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: se-01 sends faster than it is scored. Move tools to another agent.

  - name: one message in ten is slow, beside a quick tool
    interval: 1m
    input_series:
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-01",stage="total",le="1"}', values: 0+90x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-01",stage="total",le="2.5"}', values: 0+90x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-01",stage="total",le="10"}', values: 0+100x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-01",stage="total",le="+Inf"}', values: 0+100x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-02",stage="total",le="1"}', values: 0+100x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-02",stage="total",le="2.5"}', values: 0+100x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-02",stage="total",le="10"}', values: 0+100x40 }
      - { series: 'fabinspect_latency_seconds_bucket{tool="se-02",stage="total",le="+Inf"}', values: 0+100x40 }
    alert_rule_test:
      - { alertname: FabinspectSlow, eval_time: 10m }
      - alertname: FabinspectSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: { tool: se-01, stage: total, severity: warning }
            exp_annotations:
              summary: Over 1 % of the messages of se-01 take more than 2.5 s. See which stage.

  - name: one message with no id
    interval: 1m
    input_series:
      - { series: 'fabinspect_unreadable_messages_total{tool="se-01"}', values: 0 0 1x30 }
    alert_rule_test:
      - { alertname: FabinspectUnreadableMessages, eval_time: 25m }
      - alertname: FabinspectUnreadableMessages
        eval_time: 5m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: se-01 sent messages with no readable id, which get no result. Read the log.

  - name: a tool goes quiet
    interval: 1m
    input_series:
      - { series: 'fabinspect_tool_online{tool="se-01"}', values: 1 1 0 }
    alert_rule_test:
      - { alertname: FabinspectToolSilent, eval_time: 1m }
      - alertname: FabinspectToolSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: se-01 has sent nothing for longer than its silent_seconds.

  - name: a high alarm is left, beside an acknowledged one
    interval: 1m
    input_series:
      - { series: 'fabinspect_open_alarms{tool="se-01",severity="high",state="raised"}', values: 1x20 }
      - { series: 'fabinspect_open_alarms{tool="se-02",severity="high",state="acknowledged"}', values: 1x20 }
    alert_rule_test:
      - { alertname: FabinspectAlarmUnacknowledged, eval_time: 9m }
      - alertname: FabinspectAlarmUnacknowledged
        eval_time: 11m
        exp_alerts:
          - exp_labels: { tool: se-01, state: raised, severity: critical }
            exp_annotations:
              summary: se-01 has had an unacknowledged high alarm for 10 minutes. Open the console.

  - name: a hold outlasts half a shift
    interval: 1m
    input_series:
      - { series: 'fabinspect_held_lots{tool="se-01"}', values: 2x300 }
    alert_rule_test:
      - { alertname: FabinspectLotsHeld, eval_time: 3h }
      - alertname: FabinspectLotsHeld
        eval_time: 5h
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: se-01 has had lots on hold for 4 hours. Only a person can release them.

  - name: a quarter fail, beside a tenth and beside too few to tell
    interval: 1m
    input_series:
      - { series: 'fabinspect_measurements_total{tool="se-01",verdict="pass"}', values: 0+3x60 }
      - { series: 'fabinspect_measurements_total{tool="se-01",verdict="fail"}', values: 0+1x60 }
      - { series: 'fabinspect_measurements_total{tool="se-02",verdict="pass"}', values: 0+9x60 }
      - { series: 'fabinspect_measurements_total{tool="se-02",verdict="fail"}', values: 0+1x60 }
      - { series: 'fabinspect_measurements_total{tool="se-03",verdict="pass"}', values: 0+0x60 }
      - { series: 'fabinspect_measurements_total{tool="se-03",verdict="fail"}', values: 0+0.1x60 }
    alert_rule_test:
      - { alertname: FabinspectManyNotPassing, eval_time: 4m }
      - alertname: FabinspectManyNotPassing
        eval_time: 45m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: 25% of the measurements of se-01 do not pass.

  - name: a lot breaks a chart rule
    interval: 1m
    input_series:
      - { series: 'fabinspect_chart_signal{tool="se-01",measure="thickness_nm"}', values: 0 0 1 }
    alert_rule_test:
      - { alertname: FabinspectOutOfControl, eval_time: 1m }
      - alertname: FabinspectOutOfControl
        eval_time: 2m
        exp_alerts:
          - exp_labels: { tool: se-01, measure: thickness_nm, severity: warning }
            exp_annotations:
              summary: The latest lot on se-01 breaks a chart rule for thickness_nm.

  - name: a model stays unhealthy
    interval: 1m
    input_series:
      - { series: 'fabinspect_model_healthy{tool="se-01"}', values: 1 0x30 }
    alert_rule_test:
      - { alertname: FabinspectModelUnhealthy, eval_time: 10m }
      - alertname: FabinspectModelUnhealthy
        eval_time: 20m
        exp_alerts:
          - exp_labels: { tool: se-01, severity: warning }
            exp_annotations:
              summary: The model of se-01 no longer fits what the tool measures. Retrain it.
