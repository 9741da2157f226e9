# For a scrape job named canplace, whose targets are the daemons' --http addresses.
groups:
  - name: canplace
    rules:
      - alert: CanplaceDown
        expr: up{job="canplace"} == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer." }
      - alert: CanplaceNotReady
        expr: canplace_ready == 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} has not been ready for ten minutes." }
      - alert: CanplaceStoreDown
        expr: canplace_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot store edits: look at its disk or database." }
      - alert: CanplaceLagging
        expr: canplace_store_lag_seconds > 5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} is over 5 s behind the other daemons' edits." }
      - alert: CanplaceRestarting
        expr: resets(canplace_cpu_seconds_total[30m]) >= 3
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} keeps restarting: look at its log and its memory." }
      - alert: CanplaceUnavailable
        expr: >
          sum without (code) (rate(canplace_errors_total{code="unavailable"}[5m]))
          > 0.01 * sum without (method) (rate(canplace_requests_total[5m]))
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 1% of the requests to {{ $labels.instance }} fail as unavailable." }
      - alert: CanplaceSlowQueries
        expr: histogram_quantile(0.99, rate(canplace_request_duration_seconds_bucket{kind="query"}[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 1% of the queries to {{ $labels.instance }} take more than 10 ms." }
      - alert: CanplaceSlowEdits
        expr: histogram_quantile(0.99, rate(canplace_request_duration_seconds_bucket{kind="edit"}[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 1% of the edits on {{ $labels.instance }} take more than 250 ms." }
      - alert: CanplaceMemoryNearLimit
        expr: canplace_memory_bytes > 0.9 * (canplace_memory_limit_bytes > 0)
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} uses over 90% of --max-memory." }
      - alert: CanplaceConnectionsNearLimit
        expr: canplace_connections > 0.9 * canplace_connections_limit
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has over 90% of --max-connections." }
      - alert: CanplaceDroppingConnections
        expr: rate(canplace_connections_dropped_total[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} drops connections, as {{ $labels.cause }}." }
