groups:
  - name: polyome
    rules:
      - record: run:polyome_steps:rate5m
        # A finished run has no current series, and must not look stalled.
        expr: sum by (run) (rate(polyome_steps_total[5m]) and polyome_steps_total)
      - record: run_view:polyome_view_wait_seconds:rate5m
        expr: sum by (run, view) (rate(polyome_view_wait_seconds_sum[5m]))
      # A view's wait over the mean wait for the run's other views.
      - record: run_view:polyome_view_wait:ratio
        expr: |
          run_view:polyome_view_wait_seconds:rate5m
            * on (run) group_left () (count by (run) (run_view:polyome_view_wait_seconds:rate5m) - 1)
            / (sum by (run) (run_view:polyome_view_wait_seconds:rate5m)
                 - on (run) group_right run_view:polyome_view_wait_seconds:rate5m)
      # The share of the time for which a worker computes. In an even layout all have the same.
      - record: run_worker:polyome_busy_seconds:rate5m
        expr: sum by (run, worker) (rate(polyome_busy_seconds_sum[5m]))
      # That over the mean of the run's other workers.
      - record: run_worker:polyome_busy:ratio
        expr: |
          run_worker:polyome_busy_seconds:rate5m
            * on (run) group_left () (count by (run) (run_worker:polyome_busy_seconds:rate5m) - 1)
            / (sum by (run) (run_worker:polyome_busy_seconds:rate5m)
                 - on (run) group_right run_worker:polyome_busy_seconds:rate5m)
      - record: run:polyome_recoveries:increase30m
        expr: sum by (run) (increase(polyome_recoveries_total[30m]))

      - alert: PolyomeStalled
        expr: run:polyome_steps:rate5m == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Run {{ $labels.run }} has stopped making steps. The coordinator's log says whom it waits for."
      - alert: PolyomeStraggler
        expr: run_view:polyome_view_wait:ratio > 4
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Run {{ $labels.run }} mostly waits for view {{ $labels.view }}. Unless it is far the widest, check its nodes."
      - alert: PolyomeSlowWorker
        expr: run_worker:polyome_busy:ratio > 2
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Run {{ $labels.run }} waits for worker {{ $labels.worker }}. Check its node, or even out the views with --workers."
      - alert: PolyomeRecoveringOften
        expr: run:polyome_recoveries:increase30m > 3
        labels: {severity: warning}
        annotations:
          summary: "Run {{ $labels.run }} keeps losing workers. Check their memory limits and nodes."
