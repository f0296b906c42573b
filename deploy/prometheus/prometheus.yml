# The rules and the dashboard group a run's processes by the label `run`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # One machine: polyome train ... --set admin.listen=127.0.0.1:9464
  - job_name: polyome-local
    static_configs:
      - targets: ["127.0.0.1:9464"]
        labels: {run: local}
