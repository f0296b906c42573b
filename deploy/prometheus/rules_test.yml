# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'polyome_steps_total{run="moving"}', values: 0+100x40}
      - {series: 'polyome_steps_total{run="stuck"}', values: 0+100x10 1000+0x30}
      - {series: 'polyome_steps_total{run="finished"}', values: 0+100x10 stale}
      - {series: 'polyome_view_wait_seconds_sum{run="moving",view="a"}', values: 0+10x40}
      - {series: 'polyome_view_wait_seconds_sum{run="moving",view="b"}', values: 0+20x40}
      - {series: 'polyome_view_wait_seconds_sum{run="uneven",view="a"}', values: 0+5x40}
      - {series: 'polyome_view_wait_seconds_sum{run="uneven",view="b"}', values: 0+50x40}
      - {series: 'polyome_view_wait_seconds_sum{run="one view",view="a"}', values: 0+50x40}
      - {series: 'polyome_busy_seconds_sum{run="moving",worker="0"}', values: 0+40x40}
      - {series: 'polyome_busy_seconds_sum{run="moving",worker="1"}', values: 0+50x40}
      - {series: 'polyome_busy_seconds_sum{run="uneven",worker="0"}', values: 0+20x40}
      - {series: 'polyome_busy_seconds_sum{run="uneven",worker="1"}', values: 0+55x40}
      - {series: 'polyome_busy_seconds_sum{run="uneven",worker="2"}', values: 0+22x40}
      - {series: 'polyome_busy_seconds_sum{run="one view",worker="0"}', values: 0+50x40}
      - {series: 'polyome_recoveries_total{run="moving"}', values: 0+0x20 1+0x20}
      - {series: 'polyome_recoveries_total{run="flapping"}', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: PolyomeStalled, exp_alerts: []}
      - eval_time: 30m
        alertname: PolyomeStalled
        exp_alerts:
          - exp_labels: {run: stuck, severity: warning}
            exp_annotations:
              summary: Run stuck has stopped making steps. The coordinator's log says whom it waits for.
      - eval_time: 30m
        alertname: PolyomeStraggler
        exp_alerts:
          - exp_labels: {run: uneven, view: b, severity: info}
            exp_annotations:
              summary: Run uneven mostly waits for view b. Unless it is far the widest, check its nodes.
      - eval_time: 30m
        alertname: PolyomeSlowWorker
        exp_alerts:
          - exp_labels: {run: uneven, worker: "1", severity: info}
            exp_annotations:
              summary: Run uneven waits for worker 1. Check its node, or even out the views with --workers.
      - eval_time: 30m
        alertname: PolyomeRecoveringOften
        exp_alerts:
          - exp_labels: {run: flapping, severity: warning}
            exp_annotations:
              summary: Run flapping keeps losing workers. Check their memory limits and nodes.
