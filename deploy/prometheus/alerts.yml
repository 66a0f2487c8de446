# critical: lots are going uninspected, or a serious alarm is being missed. warning: look today.
groups:
  - name: fabinspect-agent
    rules:
      - alert: FabinspectDown
        expr: up{job="fabinspect"} == 0 or absent(up{job="fabinspect"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The agent does not answer, or refuses Prometheus's token. Read its log.

      - alert: FabinspectRestarting
        expr: changes(process_start_time_seconds{job="fabinspect"}[15m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: The agent has restarted {{ $value }} times in 15 minutes. Read its log.

      - alert: FabinspectDisconnected
        expr: fabinspect_connected == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The agent cannot hear {{ $labels.tool }}. Check the broker, the login and other agents.

      - alert: FabinspectCannotStore
        expr: fabinspect_store_writable == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The agent cannot store results, so measurements wait. Free some of its disk.

      - alert: FabinspectDiskFilling
        expr: >-
          fabinspect_disk_free_bytes < 2e9
          or predict_linear(fabinspect_disk_free_bytes[6h], 24 * 3600) < 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The agent's disk is nearly full, or will be within a day. Lower retention.raw_gb.

      - alert: FabinspectFallingBehind
        expr: min_over_time(fabinspect_queue_depth[5m]) >= 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tool }} sends faster than it is scored. Move tools to another agent."

      - alert: FabinspectSlow
        expr: >-
          histogram_quantile(0.99, rate(fabinspect_latency_seconds_bucket{stage="total"}[10m])) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 1 % of the messages of {{ $labels.tool }} take more than 2.5 s. See which stage.

      - alert: FabinspectUnreadableMessages
        expr: increase(fabinspect_unreadable_messages_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tool }} sent messages with no readable id, which get no result. Read the log."

  - name: fabinspect-process
    rules:
      - alert: FabinspectToolSilent
        expr: fabinspect_tool_online == 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tool }} has sent nothing for longer than its silent_seconds."

      - alert: FabinspectAlarmUnacknowledged
        # This rule's own severity replaces the alarm's.
        expr: fabinspect_open_alarms{severity="high", state="raised"} > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.tool }} has had an unacknowledged high alarm for 10 minutes. Open the console."

      - alert: FabinspectLotsHeld
        expr: fabinspect_held_lots > 0
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tool }} has had lots on hold for 4 hours. Only a person can release them."

      - alert: FabinspectManyNotPassing
        expr: >-
          sum without (verdict) (increase(fabinspect_measurements_total{verdict!="pass"}[30m]))
          / (sum without (verdict) (increase(fabinspect_measurements_total[30m])) >= 10) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the measurements of {{ $labels.tool }} do not pass."

      - alert: FabinspectOutOfControl
        expr: fabinspect_chart_signal == 1
        labels: { severity: warning }
        annotations:
          summary: The latest lot on {{ $labels.tool }} breaks a chart rule for {{ $labels.measure }}.

      - alert: FabinspectModelUnhealthy
        expr: fabinspect_model_healthy == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The model of {{ $labels.tool }} no longer fits what the tool measures. Retrain it.
